import type { ReportData } from "../data";
import { formatTicks } from "../format";
import type { ViewState } from "../state";
import { IconButton } from "./controls";
import { type Page, usePage } from "./page";

type View = ViewState["view"];

export const viewsOf = (data: ReportData): Partial<Record<View, string>> => ({
  overview: "Overview",
  flame: "Flame graph",
  sites: "Sites",
  ...(data.processes.length > 1 && { processes: "Processes" }),
  ...(data.baseline !== null && { baseline: "Baseline" }),
});

/** These are behind one list, which keeps the first screen simple. Each is of the whole process. */
export const MORE_VIEWS: Partial<Record<View, string>> = {
  threads: "Threads",
  churn: "Sizes and lifetimes",
  leaks: "Lost blocks",
  owners: "Owners",
  resident: "Resident pages",
};

export const switchTheme = ({ update, isDark }: Page) =>
  update({ theme: isDark ? "light" : "dark" });

export const showShortcuts = () => document.querySelector("dialog")?.showModal();

function MoreViews() {
  const { state, update } = usePage();
  const isChosen = state.view in MORE_VIEWS;
  return (
    <select
      aria-label="More views"
      aria-current={isChosen}
      value={isChosen ? state.view : ""}
      onChange={(event) => update({ view: event.currentTarget.value as View })}
    >
      <option value="" disabled hidden>
        More
      </option>
      {Object.entries(MORE_VIEWS).map(([view, title]) => (
        <option key={view} value={view}>
          {title}
        </option>
      ))}
    </select>
  );
}

function ProcessPicker() {
  const { data, words, process, state, update } = usePage();
  return (
    <select
      aria-label="Process"
      disabled={state.view === "baseline"}
      value={data.processes.indexOf(process) + 1}
      onChange={(event) => update({ process: event.currentTarget.value })}
    >
      {data.processes.map(({ program, totals }, index) => (
        <option key={index} value={index + 1}>
          #{index + 1} {program} · {words.amount(totals.peakBytes)}
        </option>
      ))}
    </select>
  );
}

export function Header() {
  const page = usePage();
  const { data, state, update, process, isDark } = page;
  const [unit] = data.timeUnits;
  const end = process.timeline.at[unit].at(-1);
  return (
    <header>
      <span class="brand" title={`cairn ${data.version}`}>
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <rect x="1" y="13" width="18" height="6" rx="3" />
          <rect x="4.5" y="6.8" width="12" height="5" rx="2.5" />
          <rect x="6.5" y="1.4" width="6.5" height="4.2" rx="2.1" />
        </svg>
        cairn
      </span>
      <nav aria-label="Views">
        {Object.entries(viewsOf(data)).map(([view, title]) => (
          <button
            key={view}
            type="button"
            aria-current={view === state.view}
            onClick={() => update({ view: view as View })}
          >
            {title}
          </button>
        ))}
        <MoreViews />
      </nav>
      <h1 title={process.command}>{process.command || "(unknown command)"}</h1>
      {process.ending && (
        <span class={process.wasKilled ? "ending killed" : "ending"}>
          {process.ending}
          {end !== undefined && ` after ${formatTicks(end, unit)}`}
        </span>
      )}
      {data.processes.length > 1 && <ProcessPicker />}
      <IconButton
        icon={isDark ? "sun" : "moon"}
        label={isDark ? "Light theme" : "Dark theme"}
        onClick={() => switchTheme(page)}
      />
      <IconButton icon="help" label="Keyboard shortcuts" onClick={showShortcuts} />
    </header>
  );
}
