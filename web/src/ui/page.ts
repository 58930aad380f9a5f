import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ReportData, TimeUnit } from "../data";
import { formatTicks, type Wording } from "../format";
import type { Moment } from "../model/moments";
import type { Selection } from "../model/selection";
import type { Update, ViewState } from "../state";

/** What every part of the page can ask for. Figures come from the selection, never from `state`. */
export interface Page extends Selection {
  data: ReportData;
  words: Wording;
  state: ViewState;
  update: Update;
  unit: TimeUnit;
  isDark: boolean;
}

export const PageContext = createContext<Page | null>(null);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error("a view is outside the App");
  return page;
}

/** In words that --at takes. Many snapshots share a time, which alone means the peak among them. */
export function timeOf({ process, unit: usual }: Page, snapshot: number, unit = usual): string {
  const time = formatTicks(process.timeline.at[unit][snapshot], unit);
  const isPeak = snapshot === process.totals.peakSnapshot && process.timeline.changes[snapshot];
  return isPeak ? time : `${time} (snapshot ${snapshot})`;
}

export const hasTimeline = ({ process: { timeline }, unit }: Page) =>
  timeline.heapBytes.length > 1 && timeline.at[unit].at(-1) !== 0;

/** Whether the last breakdown is the heap as the process left it. */
export const knowsExit = ({ data, process }: Page) => data.hasExit && !process.isRunning;

/** False if the largest snapshot does not say who holds it, so that another stands in. */
export const knowsPeak = ({ process: { timeline, totals } }: Page) =>
  timeline.heapBytes[totals.holdersSnapshot ?? 0] === totals.peakBytes;

/** "at the peak", "from 1.20 s (snapshot 4) to 3.00 s (snapshot 9)". */
export function describeMoment(page: Page, { kind, snapshot, range }: Moment): string {
  const time = timeOf(page, snapshot);
  if (range)
    return `from ${timeOf(page, range.start).replace(" allocated and freed", "")} to ${time}`;
  if (page.process.isSingleMoment) return "when the profile was written";
  if (kind === "exit" && knowsExit(page)) return "at exit";
  if (kind === "exit") return `at ${time}, the last${page.data.hasCounts ? "" : " with a tree"}`;
  if (kind === "snapshot") return `at ${time}`;
  return knowsPeak(page) ? "at the peak" : `at ${time}, which is below the peak`;
}

/** What follows the selection's total: "live at the peak", "allocations in the whole run". */
export function describeMeasure(page: Page, measure = page.measure): string {
  const { words, moment } = page;
  const span = page.data.isAttached ? "since the attach" : "in the whole run";
  if (measure === "allocated") return `allocated ${span}`;
  if (measure === "allocations") return `${words.allocation}s ${span}`;
  const when = moment ? describeMoment(page, moment) : "";
  return `${measure === "blocks" ? `${words.block}s ` : ""}${moment?.range ? "" : "live "}${when}`;
}

export function measureTitles(page: Page): Record<ViewState["measure"], string> {
  const peak = knowsPeak(page) ? "Bytes at the peak" : "Bytes near the peak";
  return {
    live: "Live bytes",
    blocks: `Live ${page.words.block}s`,
    peak: page.process.isSingleMoment ? "Bytes when written" : peak,
    leaked: knowsExit(page) ? "Bytes live at exit" : "Bytes live at the end",
    allocated: "Allocated bytes",
    allocations: "Allocations",
  };
}

/** The properties of a Table whose rows can be selected. */
export function selectableRows({ update }: Page, grouping: string, selected: number | undefined) {
  return {
    selected,
    onSelect: (key: number) => update({ selected: key === selected ? "" : `${grouping}.${key}` }),
  };
}
