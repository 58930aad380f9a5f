// What else changes when a part of the selection does, so that no view need know.
import type { ReportData } from "../data";
import { parsePair, type ViewState } from "../state";
import { atOf, isOfWholeRun } from "./measures";
import { whenIs } from "./moments";
import { processOf, timeUnitOf } from "./selection";

/** Slides a zoomed timeline just far enough to show the chosen moment. */
function zoomThatShows(data: ReportData, state: ViewState): string {
  const process = processOf(data, state);
  const [zoom, when] = [parsePair(state.zoom), whenIs(process, atOf(state))];
  if (!zoom || !when) return state.zoom;
  const ticks = process.timeline.at[timeUnitOf(data, state)][when.head];
  const shift = Math.min(0, ticks - zoom[0]) + Math.max(0, ticks - zoom[1]);
  return `${zoom[0] + shift}-${zoom[1] + shift}`;
}

export function applyChange(
  data: ReportData,
  state: ViewState,
  change: Partial<ViewState>,
): ViewState {
  const changes = (key: keyof ViewState) => key in change && change[key] !== state[key];
  const implied: Partial<ViewState> = {};
  // Snapshots and sites are numbered within each process, and the baseline has sites of its own.
  if (processOf(data, { ...state, ...change }) !== processOf(data, state)) {
    Object.assign(implied, { at: "peak", zoom: "", path: "", selected: "" });
  }
  if (changes("view") && [state.view, change.view].includes("baseline")) implied.path = "";
  if (changes("view")) Object.assign(implied, { sort: "", selected: "" });
  if (changes("direction") || changes("libraries")) implied.path = "";
  // Each scan has rows of its own.
  if (changes("at") && state.view === "resident") implied.selected = "";
  if (changes("unit")) implied.zoom = "";
  if (changes("measure")) implied.sort = "";
  if ((changes("measure") || changes("at")) && state.view === "baseline") implied.selected = "";
  // Choosing a moment asks for a measure that has one.
  const hasOwnMoment = isOfWholeRun(state.measure) || ["peak", "leaked"].includes(state.measure);
  if ("at" in change && hasOwnMoment) implied.measure = "live";

  const next = { ...state, ...implied, ...change };
  if ("at" in change || atOf(next) !== atOf(state)) next.zoom = zoomThatShows(data, next);
  return next;
}
