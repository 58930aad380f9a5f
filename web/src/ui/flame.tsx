import { useMemo } from "preact/hooks";
import { sitesCommand } from "../model/commands";
import { differenceOf, type Weights } from "../model/flame";
import { unitOf } from "../model/measures";
import { Command } from "./command";
import { Empty, MeasurePicker } from "./controls";
import { FlameControls, FlameGraph } from "./flame-graph";
import { describeMeasure, usePage } from "./page";

export function FlameView() {
  const page = usePage();
  const { data, moment, measure, whole, scope, lack } = page;
  // The graph draws the frames above the path too, and those that the search does not find.
  const weights = useMemo((): Weights => {
    const values = whole[measure];
    if (!moment?.range) return { width: values, value: values, before: null };
    const end = measure === "blocks" ? moment.live.blocks : moment.live.bytes;
    const start = end.map((held, site) => held - values[site]);
    return differenceOf(start, end, "change");
  }, [whole, measure, moment]);
  return (
    <section class="card" aria-label="Flame graph">
      <div class="toolbar">
        <MeasurePicker />
        <FlameControls />
      </div>
      {lack ? (
        <Empty>{lack}</Empty>
      ) : (
        <>
          <FlameGraph
            weights={weights}
            unit={unitOf(measure)}
            description={describeMeasure(page)}
          />
          <Command
            label="Graph"
            line={sitesCommand(data, page, { grouping: "site", isWithoutSearch: true })}
          />
          {scope.search && (
            <Command label="Matches" line={sitesCommand(data, page, { grouping: "site" })} />
          )}
        </>
      )}
    </section>
  );
}
