// How much more each site holds at the end of a range. src/analysis/range.cpp does the same.
import type { ProcessData, SitesData } from "../data";
import { cached } from "./code";
import type { Breakdown, HeapState } from "./moments";
import { traceOf } from "./sites";

/** For each site, those whose stacks are an inner part of its own, the longest first. */
const sumsOf = cached((sites: SitesData): number[][] => {
  const traces = sites.stack.map((_, site) => traceOf(sites, site));
  const byTrace = new Map(traces.map((trace, site) => [trace.join(), site]));
  return traces.map((trace) =>
    trace.flatMap((_, cut) => byTrace.get(trace.slice(0, -cut - 1).join()) ?? []),
  );
});

/**
 * Massif adds what is under its threshold to the nearest node that it lists. So a small site that
 * only one end lists may not have changed, and is taken together with the sum that would hold it.
 */
export function changesBetween(process: ProcessData, start: HeapState, end: HeapState): Breakdown {
  const bytes = end.live.bytes.map((held, site) => held - start.live.bytes[site]);
  const blocks = end.live.blocks.map((held, site) => held - start.live.blocks[site]);
  const { thresholdPercent, timeline } = process;
  if (thresholdPercent === null) return { bytes, blocks };
  for (const [hiding, listing, sign] of [
    [start, end, 1],
    [end, start, -1],
  ] as const) {
    const { snapshot, live } = hiding;
    const total =
      timeline.heapBytes[snapshot] + timeline.extraBytes[snapshot] + timeline.stackBytes[snapshot];
    for (const [site, held] of listing.live.bytes.entries()) {
      if (held === 0 || live.bytes[site] !== 0 || held > (total * thresholdPercent) / 100) continue;
      const sum = sumsOf(process.sites)[site].find((candidate) => live.bytes[candidate] >= held);
      if (sum === undefined) continue;
      bytes[site] -= sign * held;
      bytes[sum] += sign * held;
    }
  }
  return { bytes, blocks };
}
