// The heap at a moment, and how it changed over a range of them.
import type { Changes, ProcessData, TimeUnit } from "../data";
import { parseRange } from "../state";
import { matchUnlisted } from "./unlisted";

/** What each site holds. */
export interface Breakdown {
  bytes: Float64Array;
  blocks: Float64Array;
}

export interface Moment {
  kind: "peak" | "exit" | "snapshot" | "range";
  snapshot: number;
  live: Breakdown;
  /** Where a range starts. */
  start: { snapshot: number; live: Breakdown } | null;
}

export function forEachChange(
  changes: Changes | null,
  visit: (site: number, bytes: number, blocks: number) => void,
) {
  if (!changes) return;
  for (let index = 0, site = 0; index < changes.bytes.length; index++) {
    site += changes.siteDistance[index];
    visit(site, changes.bytes[index], changes.blocks[index]);
  }
}

export function breakdownAt(process: ProcessData, snapshot: number): Breakdown {
  const count = process.sites.stack.length;
  const live = { bytes: new Float64Array(count), blocks: new Float64Array(count) };
  for (const changes of process.timeline.changes.slice(0, snapshot + 1)) {
    forEachChange(changes, (site, bytes, blocks) => {
      live.bytes[site] = bytes;
      live.blocks[site] = blocks;
    });
  }
  return live;
}

/** The snapshots that say who holds the memory. */
export const detailedSnapshots = (process: ProcessData) =>
  process.timeline.changes.flatMap((changes, snapshot) => (changes ? [snapshot] : []));

/** What the URL's `at` means, or else the peak. Null if no snapshot has a breakdown. */
export function momentAt(process: ProcessData, at: string, hasThreshold = false): Moment | null {
  const { changes } = process.timeline;
  const peak = process.totals.holdersSnapshot;
  if (peak === null) return null;
  const state = (snapshot: number) => ({ snapshot, live: breakdownAt(process, snapshot) });

  const range = parseRange(at);
  if (range?.every((snapshot) => changes[snapshot])) {
    const [start, end] = range.map(state);
    if (hasThreshold) matchUnlisted(process.sites, start.live.bytes, end.live.bytes);
    return { kind: "range", ...end, start };
  }
  if (at === "exit") {
    const { snapshot, live } = state(changes.findLastIndex(Boolean));
    for (const [site, isKept] of process.counts.keptByRuntime.entries()) {
      if (isKept) live.bytes[site] = live.blocks[site] = 0;
    }
    return { kind: "exit", snapshot, live, start: null };
  }
  const snapshot = /^\d+$/.test(at) && changes[Number(at)] ? Number(at) : peak;
  return { kind: snapshot === peak ? "peak" : "snapshot", ...state(snapshot), start: null };
}

/** What is live or, over a range, how much more. */
export function amountsOf({ live, start }: Moment): Breakdown {
  if (!start) return live;
  return {
    bytes: live.bytes.map((bytes, site) => bytes - start.live.bytes[site]),
    blocks: live.blocks.map((blocks, site) => blocks - start.live.blocks[site]),
  };
}

/** The detailed snapshot nearest to a time. Of several at one time, the largest. */
export function snapshotNear(process: ProcessData, unit: TimeUnit, ticks: number): number | null {
  const { at, heapBytes } = process.timeline;
  const distance = (snapshot: number) => Math.abs(at[unit][snapshot] - ticks);
  let best: number | null = null;
  for (const snapshot of detailedSnapshots(process)) {
    if (
      best === null ||
      (distance(snapshot) - distance(best) || heapBytes[best] - heapBytes[snapshot]) < 0
    ) {
      best = snapshot;
    }
  }
  return best;
}

/** The detailed snapshot so many steps on, as far as there are any. */
export function snapshotAfter(process: ProcessData, snapshot: number, steps: number): number {
  const detailed = detailedSnapshots(process);
  return detailed[Math.max(0, Math.min(detailed.length - 1, detailed.indexOf(snapshot) + steps))];
}
