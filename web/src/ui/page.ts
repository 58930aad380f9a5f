import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ProcessData, ReportData, TimeUnit } from "../data";
import { formatTicks, type Wording } from "../format";
import { followsTimeline } from "../model/measures";
import type { Moment } from "../model/moments";
import type { Update, ViewState } from "../state";

/** What every part of the page can ask for. */
export interface Page {
  data: ReportData;
  words: Wording;
  state: ViewState;
  update: Update;
  process: ProcessData;
  moment: Moment | null;
  unit: TimeUnit;
  isDark: boolean;
}

export const PageContext = createContext<Page | null>(null);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error("a view is outside the App");
  return page;
}

export const timeOf = ({ process, unit }: Page, snapshot: number) =>
  formatTicks(process.timeline.at[unit][snapshot], unit);

export const hasTimeline = ({ process: { timeline }, unit }: Page) =>
  timeline.heapBytes.length > 1 && timeline.at[unit].at(-1) !== 0;

/** Whether the last breakdown is the heap as the process left it. */
export const knowsExit = ({ data, process }: Page) => data.hasCounts && !process.isRunning;

/** "at the peak", "from 1.20 s to 3.00 s". */
export function describeMoment(page: Page, moment: Moment): string {
  const { timeline, totals } = page.process;
  if (moment.start) {
    const start = timeOf(page, moment.start.snapshot).replace(/ [a-z ]{6,}$/, "");
    return `from ${start} to ${timeOf(page, moment.snapshot)}`;
  }
  if (moment.kind === "exit") return knowsExit(page) ? "at exit" : "in the last detailed snapshot";
  if (moment.kind === "snapshot") return `at ${timeOf(page, moment.snapshot)}`;
  const isHighest = timeline.heapBytes[moment.snapshot] === totals.peakBytes;
  return isHighest ? "at the peak" : "in the detailed snapshot nearest the peak's size";
}

/** Shows another moment in every view. */
export function goTo({ state, update }: Page, at: string, how?: "fleeting") {
  update({ at, measure: followsTimeline(state.measure) ? state.measure : "live" }, how);
}
