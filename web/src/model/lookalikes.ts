// What tells a site from those whose rows would read the same.
import type { CodeData, SitesData } from "../data";
import { traceOf } from "./sites";

export interface Distinction {
  places: number[];
  /** The length of its stack, if another has the very same places, as in a recursion. */
  depth: number | null;
}

/** A row is compared with those up to so many below it. */
const ROWS_IN_SIGHT = 100;
const MOST_RIVALS = 200;

/** For a row's rank, the fewest places of its stack that no lookalike has all of. */
export function distinctionsAmong(code: CodeData, sites: SitesData, rows: number[]) {
  const known = new Map<number, Set<number>>();
  const placesOf = (site: number) => {
    const places = known.get(site) ?? new Set(traceOf(sites, site));
    known.set(site, places);
    return places;
  };
  const callerOf = (site: number) => code.places.name[sites.caller[site]];
  const distinctions: Distinction[] = [];
  const distinguish = (rank: number): Distinction => {
    const site = rows[rank];
    const isAlike = (other: number) =>
      other !== site &&
      sites.blamed[other] === sites.blamed[site] &&
      sites.type[other] === sites.type[site] &&
      callerOf(other) === callerOf(site);
    let rivals = rows.slice(0, rank + ROWS_IN_SIGHT).filter(isAlike);
    rivals = rivals.slice(-MOST_RIVALS);
    const { relevance } = code.places;
    const candidates = [...placesOf(site)].sort((a, b) => relevance[b] - relevance[a]);
    const places = [];
    while (rivals.length > 0) {
      const left = candidates.map((place) => rivals.filter((other) => placesOf(other).has(place)));
      const best = left.reduce((a, some, index) => (some.length < left[a].length ? index : a), 0);
      if (!(left[best]?.length < rivals.length)) break;
      places.push(candidates[best]);
      rivals = left[best];
    }
    const hasTwin = rivals.some((other) => placesOf(other).size === placesOf(site).size);
    return { places, depth: hasTwin ? traceOf(sites, site).length : null };
  };
  return (rank: number) => {
    distinctions[rank] ??= distinguish(rank);
    return distinctions[rank];
  };
}
