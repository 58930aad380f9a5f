// Who calls a function, and what it calls.
import type { CodeData, SitesData } from "../data";
import { functionsOf, NOWHERE } from "./code";
import { type Column, type Share, sharesOf, sum } from "./sites";

export interface Neighbours {
  total: number;
  callers: Share[];
  callees: Share[];
}

/** Among the stacks of some sites. A recursion counts once, and hidden rows are passed over. */
export function neighboursOf(
  code: CodeData,
  sites: SitesData,
  isShown: Uint8Array,
  place: number,
  members: number[],
  values: Column,
): Neighbours {
  const functions = functionsOf(code);
  const { callerDistance, place: places } = sites.stacks;
  const isWithin = new Uint8Array(places.length);
  // Outside the function, `caller` is the latest shown frame.
  const caller = new Int32Array(places.length);
  const callee = new Int32Array(places.length);
  for (let row = 1; row < places.length; row++) {
    const outer = row - callerDistance[row];
    const here = functions[places[row]];
    const shown = isShown[row] ? here : NOWHERE;
    const isIt = here === functions[place];
    isWithin[row] = Number(isIt || isWithin[outer]);
    caller[row] = isWithin[row] ? caller[outer] : shown || caller[outer];
    if (isWithin[row] && !isIt) callee[row] = callee[outer] || shown;
  }
  const within = members.filter((site) => isWithin[sites.stack[site]]);
  return {
    total: sum(within.map((site) => values[site])),
    callers: sharesOf(within, (site) => caller[sites.stack[site]], values),
    callees: sharesOf(within, (site) => callee[sites.stack[site]], values),
  };
}
