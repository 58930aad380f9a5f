// The one selection of the page. Every view, panel and offered command is derived from it.
import { useMemo } from "preact/hooks";
import type {
  Compared,
  Comparison,
  ProcessData,
  ReportData,
  ScanData,
  SitesData,
  TimeUnit,
} from "../data";
import type { ViewState } from "../state";
import {
  atOf,
  hasMeasure,
  isOfWholeRun,
  lackOf,
  type Measure,
  measureOf,
  NO_BREAKDOWN,
} from "./measures";
import { type Moment, momentAt } from "./moments";
import { pathOf, type Scope, searchOf } from "./scope";
import {
  bothMasks,
  type Column,
  type Grouping,
  groupsOf,
  type Mask,
  masked,
  membersOf,
} from "./sites";

/** By site. Over a range, `live` and `blocks` are how much more there is. */
export type Amounts = Record<Measure, Column>;

/** A row of the view's table, and those of its sites that are in the scope. */
export interface Row {
  grouping: Grouping;
  key: number;
  members: number[];
}

/** In the baseline's view, which comparison it shows, and the row of it that was clicked. */
export interface Difference {
  compared: Compared;
  comparison: Comparison;
  change: number | null;
  changeSites: Mask;
}

export interface Selection {
  process: ProcessData;
  moment: Moment | null;
  measure: Measure;
  /** Why the profile cannot show the measure, if it cannot. */
  lack: string | null;
  /** The process's or, in the baseline's view, those of both sides. */
  sites: SitesData;
  scope: Scope;
  /** Of the whole process. */
  whole: Amounts;
  /** The same, but 0 outside the scope. */
  amounts: Amounts;
  row: Row | null;
  /** In a view that lists something else than sites, the number of the clicked item. */
  item: number | null;
  /** For lost blocks and at the exit, the latest scan; else that of the largest heap. */
  scan: ScanData | null;
  difference: Difference | null;
}

export function processOf(data: ReportData, state: ViewState): ProcessData {
  const first = data.processes[data.firstProcess];
  if (state.view === "baseline" && data.baseline) return first;
  return data.processes[Number(state.process) - 1] ?? first;
}

/** Unless one is chosen, a run of a few ticks of the clock gets another axis, with more shape. */
export function timeUnitOf(data: ReportData, state: ViewState): TimeUnit {
  const { timeUnits } = data;
  const microseconds = processOf(data, state).timeline.at.time.at(-1) ?? 0;
  const isBrief = timeUnits[0] === "time" && microseconds < 50_000;
  const usual = isBrief && timeUnits.includes("bytes") ? "bytes" : timeUnits[0];
  return timeUnits.find((known) => known === state.unit) ?? usual;
}

export const hasTypes = (sites: SitesData) => sites.type.some((type) => type !== 0);

/** How the overview and the timeline take sites together. */
export const holderGrouping = (sites: SitesData, state: ViewState) =>
  hasTypes(sites) ? state.by : "line";

function amountsAt({ counts }: ProcessData, moment: Moment | null): Amounts {
  const nothing = new Float64Array(counts.allocatedBytes.length);
  const live = moment?.range?.change ?? moment?.live ?? { bytes: nothing, blocks: nothing };
  return {
    live: live.bytes,
    blocks: live.blocks,
    allocated: counts.allocatedBytes,
    allocations: counts.allocatedBlocks,
  };
}

function keyOfRow(selected: string, grouping: string): number | null {
  const [, kind, key] = /^([a-z]+)\.(\d+)$/.exec(selected) ?? [];
  return kind === grouping ? Number(key) : null;
}

function rowOf(sites: SitesData, state: ViewState, scope: Mask): Row | null {
  if (state.view !== "overview" && state.view !== "sites") return null;
  const grouping = state.view === "sites" ? state.group : holderGrouping(sites, state);
  const key = keyOfRow(state.selected, grouping);
  if (key === null) return null;
  const members = membersOf(groupsOf(sites, grouping), key, scope);
  return members.length === 0 ? null : { grouping, key, members };
}

function differenceOf({ baseline }: ReportData, state: ViewState): Difference | null {
  if (!baseline || state.view !== "baseline") return null;
  const measure = measureOf(state);
  const wanted = isOfWholeRun(measure) ? measure : atOf(state) === "exit" ? "leaked" : "peak";
  const compared = wanted in baseline.comparisons ? (wanted as Compared) : "peak";
  const comparison = baseline.comparisons[compared] ?? baseline.comparisons.peak;
  const key = keyOfRow(state.selected, "change");
  const change = key !== null && key < comparison.changes.length ? key : null;
  const changeSites =
    change === null
      ? null
      : Uint8Array.from(comparison.changeOfSite, (of) => Number(of === change));
  return { compared, comparison, change, changeSites };
}

/** Each part is computed again only if what it depends on has changed. */
export function useSelection(data: ReportData, state: ViewState): Selection {
  const { code } = data;
  const { view, selected } = state;
  const process = processOf(data, state);
  const at = atOf(state);
  const measure = measureOf(state);
  const moment = useMemo(() => momentAt(process, at), [process, at]);
  const difference = useMemo(() => differenceOf(data, state), [data, view, measure, at, selected]);
  const sites = (difference && data.baseline?.sites) ?? process.sites;

  const search = useMemo(() => searchOf(code, sites, state.search), [code, sites, state.search]);
  const path = useMemo(
    () => pathOf(code, sites, state),
    [code, sites, state.path, state.direction, state.libraries],
  );
  const scope = useMemo(
    () => ({ search, path, sites: bothMasks(search?.sites ?? null, path?.sites ?? null) }),
    [search, path],
  );

  const whole = useMemo(() => amountsAt(process, moment), [process, moment]);
  const mask = difference ? null : scope.sites;
  const amounts = useMemo(
    () => ({
      live: masked(whole.live, mask),
      blocks: masked(whole.blocks, mask),
      allocated: masked(whole.allocated, mask),
      allocations: masked(whole.allocations, mask),
    }),
    [whole, mask],
  );
  const row = useMemo(
    () => rowOf(sites, state, mask),
    [sites, mask, view, state.group, state.by, selected],
  );
  const item = keyOfRow(selected, view);
  const { all, peak, last } = process.scans;
  const scan = all[(view === "leaks" ? last : at === "exit" ? (last ?? peak) : peak) ?? -1] ?? null;
  const lack = moment ? (hasMeasure(data, measure) ? null : lackOf(data)) : NO_BREAKDOWN;
  return {
    process,
    moment,
    measure,
    lack,
    sites,
    scope,
    whole,
    amounts,
    row,
    item,
    scan,
    difference,
  };
}
