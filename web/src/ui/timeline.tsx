import { useState } from "preact/hooks";
import { capitalized } from "../format";
import { detailedSnapshots } from "../model/moments";
import { useBands } from "./bands";
import { Chart } from "./chart";
import { CodeOrType, Empty, Figure, Segments, Tooltip } from "./controls";
import { Legend } from "./legend";
import { goTo, hasTimeline, knowsExit, timeOf, usePage } from "./page";
import { type Pointer, Scrubber } from "./scrubber";
import { Viewport } from "./viewport";

const UNITS = { time: "Time", bytes: "Bytes", instructions: "Instructions" };

function Controls({ viewport, hasTypes }: { viewport: Viewport; hasTypes: boolean }) {
  const page = usePage();
  const { data, update, process, moment, unit } = page;
  const [from, to] = [moment?.start?.snapshot, moment?.snapshot].map(
    (at) => viewport.ticks[at ?? -1],
  );
  const detailed = detailedSnapshots(process).length;
  return (
    <div class="toolbar">
      <h2>Timeline</h2>
      <span class="aside">
        {detailed < viewport.ticks.length
          ? `Click a dot: ${detailed} of the ${viewport.ticks.length} snapshots say who holds the memory`
          : "Click a moment, or drag a range to see what grew and to zoom"}
      </span>
      {from < to && (from !== viewport.from || to !== viewport.to) && (
        <button type="button" class="link" onClick={() => viewport.show(from, to)}>
          Zoom to range
        </button>
      )}
      {viewport.isZoomed && (
        <button type="button" class="link" onClick={() => viewport.show(0, Infinity)}>
          Whole run
        </button>
      )}
      {moment && (
        <Segments
          label="Moment to show"
          options={{ peak: "Peak", exit: knowsExit(page) ? "Exit" : "Last" }}
          value={moment.kind}
          onChange={(at) => goTo(page, at)}
        />
      )}
      {hasTypes && <CodeOrType />}
      {data.timeUnits.length > 1 ? (
        <Segments
          label="Time axis"
          options={Object.fromEntries(data.timeUnits.map((known) => [known, UNITS[known]]))}
          value={unit}
          onChange={(next) => update({ unit: next as typeof unit, zoom: "" })}
        />
      ) : (
        <span class="muted">Over {unit === "bytes" ? "bytes allocated and freed" : unit}</span>
      )}
    </div>
  );
}

export function Timeline({ isCompact }: { isCompact: boolean }) {
  const page = usePage();
  const { process, moment, words } = page;
  const bands = useBands();
  const [pointer, setHover] = useState<Pointer | null>(null);
  const viewport = new Viewport(page);
  if (!hasTimeline(page)) {
    return (
      <section class="card flat" aria-label="Timeline">
        <Empty>
          There is no timeline:{" "}
          {process.totals.allocated?.blocks === 0
            ? "nothing was allocated"
            : "this profile holds a single moment"}
          .
        </Empty>
      </section>
    );
  }
  const hover = (pointer?.snapshot ?? 0) < viewport.ticks.length ? pointer : null;
  const snapshot = hover?.snapshot ?? moment?.snapshot ?? process.totals.peakSnapshot ?? 0;
  return (
    <section class={isCompact ? "card timeline compact" : "card timeline"} aria-label="Timeline">
      <Controls viewport={viewport} hasTypes={bands.hasTypes} />
      <div class="plot">
        <Chart
          bands={bands.bands}
          from={viewport.from}
          to={viewport.to}
          height={isCompact ? 116 : 208}
        />
        <Scrubber viewport={viewport} hover={hover} onHover={setHover} />
      </div>
      {!isCompact && <Legend bands={bands} snapshot={snapshot} />}
      {hover?.snapshot != null && (
        <Tooltip x={hover.x} y={hover.y}>
          <p>
            {capitalized(words.heap)}{" "}
            <b>
              <Figure value={process.timeline.heapBytes[snapshot]} />
            </b>{" "}
            at {timeOf(page, snapshot)}
          </p>
          {isCompact && <Legend bands={bands} snapshot={snapshot} />}
        </Tooltip>
      )}
    </section>
  );
}
