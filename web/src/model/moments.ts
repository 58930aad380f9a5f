// The heap at a moment, and how it changed over a range of them.
import type { Changes, ProcessData, TimeUnit } from "../data";
import { parsePair } from "../state";
import { changesBetween } from "./range";

/** What each site holds. */
export interface Breakdown {
  bytes: Float64Array;
  blocks: Float64Array;
}

export interface HeapState {
  snapshot: number;
  live: Breakdown;
}

/** Which snapshots the URL's `at` means. They are the same unless it is a range. */
export interface When {
  kind: "peak" | "exit" | "snapshot" | "range";
  /** The end of a range that stays while the keys move the other, its `head`. */
  anchor: number;
  head: number;
}

/** For a range, the state at its end. */
export interface Moment extends HeapState, When {
  range: { start: number; change: Breakdown } | null;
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
export function whenIs(process: ProcessData, at: string): When | null {
  const { changes } = process.timeline;
  const peak = process.totals.holdersSnapshot;
  if (peak === null) return null;
  const ends = parsePair(at);
  if (ends?.every((snapshot) => changes[snapshot])) {
    return { kind: "range", anchor: ends[0], head: ends[1] };
  }
  const one = (kind: When["kind"], head: number) => ({ kind, anchor: head, head });
  if (at === "exit") return one("exit", changes.findLastIndex(Boolean));
  const snapshot = /^\d+$/.test(at) && changes[Number(at)] ? Number(at) : peak;
  return one(snapshot === peak ? "peak" : "snapshot", snapshot);
}

export function momentAt(process: ProcessData, at: string): Moment | null {
  const when = whenIs(process, at);
  if (!when) return null;
  const state = (snapshot: number) => ({ snapshot, live: breakdownAt(process, snapshot) });
  const end = state(Math.max(when.anchor, when.head));
  if (when.kind === "range") {
    const start = Math.min(when.anchor, when.head);
    return {
      ...when,
      ...end,
      range: { start, change: changesBetween(process, state(start), end) },
    };
  }
  if (when.kind === "exit") {
    for (const [site, isKept] of process.counts.keptByRuntime.entries()) {
      if (isKept) end.live.bytes[site] = end.live.blocks[site] = 0;
    }
  }
  return { ...when, ...end, range: null };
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
