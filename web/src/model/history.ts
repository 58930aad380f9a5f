// Sizes over time.
import type { ProcessData, TimeUnit } from "../data";
import { breakdownAt, forEachChange } from "./moments";
import { type Groups, largest, sum, sumBy } from "./sites";

/** Bytes at each snapshot; null where it has no breakdown. */
export type History = (number | null)[];

/** Goes through the snapshots, with what each group holds then. */
function replay(
  process: ProcessData,
  { keys, keyCount }: Groups,
  visit: (snapshot: number, held: Float64Array) => void,
) {
  const bySite = new Float64Array(keys.length);
  const byKey = new Float64Array(keyCount);
  for (const [snapshot, changes] of process.timeline.changes.entries()) {
    forEachChange(changes, (site, bytes) => {
      byKey[keys[site]] += bytes - bySite[site];
      bySite[site] = bytes;
    });
    if (changes) visit(snapshot, byKey);
  }
}

export function historiesOf(process: ProcessData, groups: Groups, keys: number[]): History[] {
  const histories = keys.map((): History => process.timeline.changes.map(() => null));
  replay(process, groups, (snapshot, held) => {
    for (const [index, key] of keys.entries()) histories[index][snapshot] = held[key];
  });
  return histories;
}

/** The known groups that matter most, at the peak or at a height of their own. */
export function leadingGroups(process: ProcessData, groups: Groups, count: number): number[] {
  const { holdersSnapshot } = process.totals;
  if (holdersSnapshot === null) return [];
  const atPeak = sumBy(groups.keys, groups.keyCount, breakdownAt(process, holdersSnapshot).bytes);
  const most = new Float64Array(groups.keyCount);
  replay(process, groups, (snapshot, held) => {
    forEachChange(process.timeline.changes[snapshot], (site) => {
      const key = groups.keys[site];
      most[key] = Math.max(most[key], held[key]);
    });
  });
  const least = Math.min(process.totals.peakBytes, sum(most) - most[0]) / 500;
  return [...most.keys()]
    .filter((key) => key !== 0 && most[key] > least)
    .sort((a, b) => most[b] + atPeak[b] - most[a] - atPeak[a])
    .slice(0, count)
    .sort((a, b) => atPeak[b] - atPeak[a]);
}

/** The line through some points, read at each of `places`. Both must be in order. */
export function interpolate(xs: number[], ys: number[], places: number[]): number[] {
  let next = 0;
  return places.map((x) => {
    while (next < xs.length && xs[next] < x) next++;
    if (next === 0 || next === xs.length) return ys[Math.min(next, xs.length - 1)];
    const part = (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
    return ys[next - 1] + part * (ys[next] - ys[next - 1]);
  });
}

/** Fills the gaps between breakdowns, but never with more than the whole heap then. */
export function bridged(history: History, ticks: number[], heapBytes: number[]): History {
  const known = [...history.keys()].filter((snapshot) => history[snapshot] !== null);
  const between = interpolate(
    known.map((snapshot) => ticks[snapshot]),
    known.map((snapshot) => history[snapshot] ?? 0),
    ticks,
  );
  const isGap = (snapshot: number) => known[0] < snapshot && snapshot < known[known.length - 1];
  return history.map(
    (held, snapshot) =>
      held ?? (isGap(snapshot) ? Math.min(between[snapshot], heapBytes[snapshot]) : null),
  );
}

export function highestBetween(xs: number[], ys: number[], from: number, to: number): number {
  const inside = ys.filter((_, index) => xs[index] >= from && xs[index] <= to);
  return largest(inside.concat(interpolate(xs, ys, [from, to])));
}

/** Resident memory is sampled by the clock, so on another axis its samples lie between snapshots. */
export function residentTicks({ resident, timeline }: ProcessData, unit: TimeUnit): number[] {
  if (unit === "time") return resident.microseconds;
  return interpolate(timeline.at.time, timeline.at[unit], resident.microseconds);
}
