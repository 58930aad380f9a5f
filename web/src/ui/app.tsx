import { useLayoutEffect, useMemo } from "preact/hooks";
import type { ProcessData, ReportData, TimeUnit } from "../data";
import { Wording } from "../format";
import { momentAt } from "../model/moments";
import { useViewState, type ViewState } from "../state";
import { BaselineView } from "./baseline";
import { Figures } from "./figures";
import { FlameView } from "./flame";
import { Header, viewsOf } from "./header";
import { Holders } from "./holders";
import { usePrefersDark } from "./hooks";
import { Hints, Warnings } from "./notices";
import { type Page, PageContext } from "./page";
import { ProcessesView } from "./processes";
import { Shortcuts } from "./shortcuts";
import { SitesView } from "./sites";
import { Timeline } from "./timeline";

/** A run of a few ticks of the clock has more shape on another axis. */
function usualUnit({ timeUnits }: ReportData, { timeline }: ProcessData): TimeUnit {
  const isBrief = timeUnits[0] === "time" && (timeline.at.time.at(-1) ?? 0) < 50_000;
  return isBrief && timeUnits.includes("bytes") ? "bytes" : timeUnits[0];
}

function startOf(data: ReportData): Partial<ViewState> {
  return {
    view: data.baseline ? "baseline" : "overview",
    process: String(data.firstProcess + 1),
    by: data.subject === "java" ? "type" : "line",
  };
}

export function App({ data }: { data: ReportData }) {
  const [state, update] = useViewState(useMemo(() => startOf(data), [data]));
  const view = state.view in viewsOf(data) ? state.view : "overview";
  const isEstimated =
    data.sampleIntervalBytes > 0 || (view === "baseline" && !!data.baseline?.isEstimated);
  const words = new Wording(data, isEstimated);
  const first = data.processes[data.firstProcess];
  const process =
    view === "baseline" ? first : (data.processes[Number(state.process) - 1] ?? first);
  const moment = useMemo(
    () => momentAt(process, state.at, !data.hasCounts),
    [data, process, state.at],
  );
  const unit = data.timeUnits.find((known) => known === state.unit) ?? usualUnit(data, process);
  const prefersDark = usePrefersDark();
  const isDark = state.theme === "auto" ? prefersDark : state.theme === "dark";

  // Not in an effect: the canvases' own effects come first, and read the theme's colours.
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  useLayoutEffect(() => {
    document.title = `${process.program || "Heap profile"} · cairn`;
  }, [process]);

  const page: Page = {
    data,
    words,
    state: { ...state, view },
    update,
    process,
    moment,
    unit,
    isDark,
  };
  return (
    <PageContext.Provider value={page}>
      <Header />
      <main class={`names-${state.names}`}>
        {view === "overview" && <Figures />}
        <Warnings />
        {view !== "processes" && view !== "baseline" && (
          <Timeline isCompact={view !== "overview"} />
        )}
        {view === "overview" && <Holders />}
        {view === "overview" && <Hints />}
        {view === "flame" && <FlameView />}
        {view === "sites" && <SitesView />}
        {view === "processes" && <ProcessesView />}
        {view === "baseline" && data.baseline && <BaselineView baseline={data.baseline} />}
      </main>
      <Shortcuts />
    </PageContext.Provider>
  );
}
