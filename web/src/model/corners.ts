// The outline of a heap over time.
import type { ReportData, TimeUnit } from "../data";

/** A corner of a drawn curve, which has the size of a snapshot. */
export interface Corner {
  at: number;
  snapshot: number;
}

/**
 * The recorder takes no snapshot while a program leaves its heap alone, so a long gap is level, and
 * ends in a step. Massif's gaps and a JVM's hide activity, as do those on the axis of bytes.
 */
export function cornersOf(data: ReportData, unit: TimeUnit, ticks: number[]): Corner[] {
  const hasLevelGaps = data.hasCounts && data.subject !== "java" && unit !== "bytes";
  const leastGap = hasLevelGaps ? ((ticks.at(-1) ?? 0) - ticks[0]) / 50 : Infinity;
  return ticks.flatMap((at, snapshot) => [
    ...(at - ticks[snapshot - 1] > leastGap ? [{ at, snapshot: snapshot - 1 }] : []),
    { at, snapshot },
  ]);
}

/** The snapshot that stands for a time, if that is over `margin` inside a level stretch. */
export function snapshotHeldAt(corners: Corner[], ticks: number, margin: number) {
  return corners.find(({ at, snapshot }, index) => {
    const next = corners[index + 1];
    return next?.snapshot === snapshot && at + margin < ticks && ticks < next.at - margin;
  })?.snapshot;
}

/** A block that lived for an instant would have no width, so each spike gets `least` at its base. */
export function withVisibleSpikes(corners: Corner[], bytes: number[], least: number): Corner[] {
  const widened: Corner[] = [];
  let reached = 0;
  for (const [index, { at, snapshot }] of corners.entries()) {
    reached = Math.max(reached, at);
    widened.push({ at: reached, snapshot });
    const [before, after] = [corners[index - 1], corners[index + 1]];
    if (!before || !after || after.at - before.at >= least) continue;
    if (bytes[snapshot] > 1.05 * Math.max(bytes[before.snapshot], bytes[after.snapshot])) {
      reached = Math.max(reached, at + least);
      widened.push({ at: reached, snapshot });
    }
  }
  return widened;
}
