// What a flame graph can show.
import type { ProcessData } from "../data";
import type { AmountUnit, Wording } from "../format";
import type { ViewState } from "../state";
import { differenceOf, type Weights } from "./flame";
import { type Moment, momentAt } from "./moments";
import type { Column } from "./sites";

export type Measure = ViewState["measure"];

export const measureTitles = ({ block }: Wording): Record<Measure, string> => ({
  live: "Live bytes",
  blocks: `Live ${block}s`,
  peak: "Bytes at the peak",
  leaked: "Leaked bytes",
  allocated: "Allocated bytes",
  allocations: "Allocations",
  "short-lived": `Short-lived ${block}s`,
});

export const unitOf = (measure: Measure): AmountUnit =>
  ["blocks", "allocations", "short-lived"].includes(measure) ? "count" : "bytes";

export const followsTimeline = (measure: Measure) => measure === "live" || measure === "blocks";

export const NO_BREAKDOWN = "No snapshot of this profile says who holds the memory.";
export const NO_COUNTS =
  "This format records live bytes only. Record with cairn run to count blocks, allocations and leaks.";

/** The weights, or why the profile has none. */
export function weightsOf(
  process: ProcessData,
  hasCounts: boolean,
  measure: Measure,
  moment: Moment | null,
): Weights | string {
  if (!hasCounts && measure !== "live" && measure !== "peak") return NO_COUNTS;
  const plain = (value: Column): Weights => ({ width: value, value, before: null });
  const live = (at: Moment | null, column: "bytes" | "blocks") => {
    if (!at) return NO_BREAKDOWN;
    return at.start
      ? differenceOf(at.start.live[column], at.live[column], "change")
      : plain(at.live[column]);
  };
  switch (measure) {
    case "live":
      return live(moment, "bytes");
    case "blocks":
      return live(moment, "blocks");
    case "peak":
      return live(momentAt(process, "peak"), "bytes");
    case "leaked":
      if (process.isRunning) return "The process was still running, so its leaks are not known.";
      return live(momentAt(process, "exit"), "bytes");
    case "allocated":
      return plain(process.counts.allocatedBytes);
    case "allocations":
      return plain(process.counts.allocatedBlocks);
    case "short-lived":
      if (process.totals.shortLivedBlocks === null)
        return "Under a garbage collector, it is not known how soon an object dies.";
      return plain(process.counts.shortLivedBlocks);
  }
}
