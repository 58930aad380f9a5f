// What the views add up.
import type { ReportData } from "../data";
import type { AmountUnit } from "../format";
import type { ViewState } from "../state";

export type Measure = "live" | "blocks" | "allocated" | "allocations";

/** Two of the choices are live bytes at a fixed moment. */
export const measureOf = ({ measure }: ViewState): Measure =>
  measure === "peak" || measure === "leaked" ? "live" : measure;

/** The moment or range that counts, in the URL's words. A measure of the whole run has no range. */
export function atOf({ measure, at }: ViewState): string {
  if (measure === "peak") return "peak";
  if (measure === "leaked") return "exit";
  return isOfWholeRun(measure) && at.includes("-") ? "peak" : at;
}

export const isOfWholeRun = (measure: string) =>
  measure === "allocated" || measure === "allocations";

export const unitOf = (measure: string): AmountUnit =>
  measure === "blocks" || measure === "allocations" ? "count" : "bytes";

export const NO_BREAKDOWN = "No snapshot of this profile says who holds the memory.";

export const hasMeasure = (data: ReportData, measure: Measure) =>
  measure === "live" || (measure === "blocks" ? data.hasBlocks : data.hasCounts);

export const lackOf = ({ hasBlocks, hasCounts }: ReportData) =>
  `This format ${hasBlocks || hasCounts ? "lacks some counts" : "records live bytes only"}. ` +
  "Record with cairn run to count blocks and allocations.";
