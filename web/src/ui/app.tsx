import { useCallback, useLayoutEffect, useMemo } from "preact/hooks";
import type { ReportData } from "../data";
import { Wording } from "../format";
import { commandFor } from "../model/commands";
import { timeUnitOf, useSelection } from "../model/selection";
import { applyChange } from "../model/transitions";
import { useViewState, type ViewState } from "../state";
import { BaselineView } from "./baseline";
import { ChurnView } from "./churn";
import { Command } from "./command";
import { Figures } from "./figures";
import { FlameView } from "./flame";
import { Header, MORE_VIEWS, viewsOf } from "./header";
import { Holders } from "./holders";
import { usePrefersDark } from "./hooks";
import { LeaksView } from "./leaks";
import { Growing, Hints, Warnings } from "./notices";
import { OwnersView } from "./owners";
import { type Page, PageContext } from "./page";
import { ProcessesView } from "./processes";
import { ResidentView } from "./resident";
import { SelectionBar } from "./selection-bar";
import { Shortcuts } from "./shortcuts";
import { SitesView } from "./sites";
import { ThreadsView } from "./threads";
import { Timeline } from "./timeline";

function startOf(data: ReportData): Partial<ViewState> {
  return {
    view: data.baseline ? "baseline" : "overview",
    process: String(data.firstProcess + 1),
    by: data.subject === "java" ? "type" : "line",
  };
}

export function App({ data }: { data: ReportData }) {
  const [asked, update] = useViewState(
    useMemo(() => startOf(data), [data]),
    useCallback((before, change) => applyChange(data, before, change), [data]),
  );
  const view = asked.view in { ...viewsOf(data), ...MORE_VIEWS } ? asked.view : "overview";
  const state = { ...asked, view };
  const selection = useSelection(data, state);
  const { process } = selection;
  const isEstimated =
    data.sampleIntervalBytes > 0 || (view === "baseline" && !!data.baseline?.isEstimated);
  const words = new Wording(data, isEstimated);
  const unit = timeUnitOf(data, state);
  const prefersDark = usePrefersDark();
  const isDark = state.theme === "auto" ? prefersDark : state.theme === "dark";

  // Not in an effect: the canvases' own effects come first, and read the theme's colours.
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  useLayoutEffect(() => {
    document.title = `${process.program || "Heap profile"} · cairn`;
  }, [process]);

  const page: Page = { ...selection, data, words, state, update, unit, isDark };
  return (
    <PageContext.Provider value={page}>
      <Header />
      <main class={`names-${state.names}`}>
        {view === "overview" && <Figures />}
        <Warnings />
        {view === "overview" && data.isAttached && <Growing />}
        {["overview", "flame", "sites"].includes(view) && (
          <Timeline isCompact={view !== "overview"} />
        )}
        <SelectionBar />
        {view === "overview" && <Holders />}
        {view === "overview" && !data.isAttached && <Growing />}
        {view === "overview" && <Hints />}
        {view === "overview" && (
          <Command label="Totals" line={commandFor(data, process, "summary")} />
        )}
        {view === "flame" && <FlameView />}
        {view === "sites" && <SitesView />}
        {view === "threads" && <ThreadsView />}
        {view === "churn" && <ChurnView />}
        {view === "leaks" && <LeaksView />}
        {view === "owners" && <OwnersView />}
        {view === "resident" && <ResidentView />}
        {view === "processes" && <ProcessesView />}
        {data.baseline && selection.difference && (
          <BaselineView baseline={data.baseline} difference={selection.difference} />
        )}
      </main>
      <Shortcuts />
    </PageContext.Provider>
  );
}
