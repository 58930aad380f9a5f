import { useMemo } from "preact/hooks";
import { followsTimeline, type Measure, measureTitles, unitOf, weightsOf } from "../model/measures";
import { sum } from "../model/sites";
import { Empty } from "./controls";
import { FlameControls, FlameGraph } from "./flame-graph";
import { describeMoment, type Page, usePage } from "./page";

function describe(page: Page): string {
  const { state, words, moment } = page;
  const when = moment ? describeMoment(page, moment) : "";
  const live = moment?.start ? when : `live ${when}`;
  return {
    live,
    blocks: `${words.block}s ${live}`,
    peak: "live at the peak",
    leaked: "still live at exit",
    allocated: "allocated in the whole run",
    allocations: `${words.allocation}s in the whole run`,
    "short-lived": `${words.block}s freed before their thread's next allocation`,
  }[state.measure];
}

export function FlameView() {
  const page = usePage();
  const { data, words, process, state, update } = page;
  const moment = followsTimeline(state.measure) ? page.moment : null;
  const weights = useMemo(
    () => weightsOf(process, data.hasCounts, state.measure, moment),
    [data, process, state.measure, moment],
  );
  return (
    <section class="card" aria-label="Flame graph">
      <div class="toolbar">
        <select
          aria-label="Measure"
          value={state.measure}
          onChange={(event) => update({ measure: event.currentTarget.value as Measure })}
        >
          {Object.entries(measureTitles(words)).map(([measure, title]) => (
            <option key={measure} value={measure}>
              {title}
            </option>
          ))}
        </select>
        <FlameControls />
      </div>
      {typeof weights === "string" ? (
        <Empty>{weights}</Empty>
      ) : sum(weights.width) === 0 ? (
        <Empty>
          {weights.before ? "No change" : unitOf(state.measure) === "bytes" ? "No bytes" : "No"}{" "}
          {describe(page)}.
        </Empty>
      ) : (
        <FlameGraph
          code={data.code}
          sites={process.sites}
          weights={weights}
          unit={unitOf(state.measure)}
          description={describe(page)}
        />
      )}
    </section>
  );
}
