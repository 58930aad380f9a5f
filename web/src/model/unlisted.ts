// Massif adds what is under its threshold to the nearest node that it lists, or to none. A site
// that is missing at one end of a range may be in such a sum, and so may not have changed.
import type { SitesData } from "../data";
import { traceOf } from "./sites";

/** For each site, those whose stacks are an inner part of its own, the longest first. */
function sumsOf(sites: SitesData): number[][] {
  const traces = sites.stack.map((_, site) => traceOf(sites, site));
  const byTrace = new Map(traces.map((trace, site) => [trace.join(), site]));
  return traces.map((trace) =>
    trace.flatMap((_, cut) => byTrace.get(trace.slice(0, -cut - 1).join()) ?? []),
  );
}

/** Takes a site that only one end lists out of the other end's sum, if it can be in there. */
export function matchUnlisted(sites: SitesData, start: Float64Array, end: Float64Array) {
  const sums = sumsOf(sites);
  const isSum = new Set(sums.flat());
  for (const [listed, other] of [
    [start, end],
    [end, start],
  ]) {
    // The threshold is no more than the smallest site that is listed.
    const threshold = other.reduce(
      (least, bytes, site) => (bytes > 0 && !isSum.has(site) ? Math.min(least, bytes) : least),
      Number.POSITIVE_INFINITY,
    );
    for (const [site, bytes] of listed.entries()) {
      if (bytes === 0 || bytes >= threshold || other[site] !== 0 || isSum.has(site)) continue;
      const sum = sums[site].find((candidate) => other[candidate] >= bytes);
      if (sum === undefined) continue;
      other[sum] -= bytes;
      other[site] = bytes;
    }
  }
}
