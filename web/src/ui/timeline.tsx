import { useState } from "preact/hooks";
import { capitalized } from "../format";
import { detailedSnapshots } from "../model/moments";
import { hasTypes } from "../model/selection";
import { useBands } from "./bands";
import { Chart } from "./chart";
import { CodeOrType, Empty, ExactBytes, Figure, Segments, Tooltip } from "./controls";
import { useWidth } from "./hooks";
import { Legend } from "./legend";
import { hasTimeline, knowsExit, knowsPeak, timeOf, usePage } from "./page";
import { type Pointer, Scrubber } from "./scrubber";
import { Viewport } from "./viewport";

const UNITS = { time: "Time", bytes: "Bytes", instructions: "Instructions" };

function Controls({ viewport }: { viewport: Viewport }) {
  const page = usePage();
  const { data, update, process, moment, unit } = page;
  const [from, to] = [moment?.range?.start, moment?.snapshot].map((at) => viewport.ticks[at ?? -1]);
  const detailed = detailedSnapshots(process).length;
  // The button goes once it is pressed, and the keys would then have nothing to act on.
  const show = (start: number, end: number) => {
    document.querySelector<HTMLElement>(".scrubber")?.focus({ preventScroll: true });
    viewport.show(start, end);
  };
  return (
    <div class="toolbar">
      <h2>Timeline</h2>
      <span class="aside">
        {detailed < viewport.ticks.length
          ? `Click a dot: ${detailed} of the ${viewport.ticks.length} snapshots say who holds the memory`
          : "Click a moment, or drag a range to see what grew and to zoom"}
      </span>
      {from < to && (from !== viewport.from || to !== viewport.to) && (
        <button type="button" class="link" onClick={() => show(from, to)}>
          Zoom to range
        </button>
      )}
      {viewport.isZoomed && (
        <button type="button" class="link" onClick={() => show(0, Infinity)}>
          Whole run
        </button>
      )}
      {moment && (
        <Segments
          label="Moment to show"
          options={{
            peak: knowsPeak(page) ? "Peak" : "Near the peak",
            exit: knowsExit(page) ? "Exit" : "Last",
          }}
          value={moment.kind}
          onChange={(at) => update({ at })}
        />
      )}
      {hasTypes(process.sites) && <CodeOrType />}
      {data.timeUnits.length > 1 ? (
        <Segments
          label="Time axis"
          options={Object.fromEntries(data.timeUnits.map((known) => [known, UNITS[known]]))}
          value={unit}
          onChange={(next) => update({ unit: next as typeof unit })}
        />
      ) : (
        <span class="muted">Over {unit === "bytes" ? "bytes allocated and freed" : unit}</span>
      )}
    </div>
  );
}

function FullTimeline({ isCompact }: { isCompact: boolean }) {
  const page = usePage();
  const { process, moment, words } = page;
  const bands = useBands();
  const [plot, width] = useWidth();
  const [pointer, setHover] = useState<Pointer | null>(null);
  const viewport = new Viewport(page);
  const hover = (pointer?.snapshot ?? 0) < viewport.ticks.length ? pointer : null;
  const snapshot = hover?.snapshot ?? moment?.snapshot ?? process.totals.peakSnapshot ?? 0;
  const bytes = process.timeline.heapBytes[snapshot];
  return (
    <section class={isCompact ? "card timeline compact" : "card timeline"} aria-label="Timeline">
      <Controls viewport={viewport} />
      <div ref={plot} class="plot">
        <Chart
          bands={bands.bands}
          from={viewport.from}
          to={viewport.to}
          width={width}
          height={isCompact ? 116 : 208}
        />
        <Scrubber viewport={viewport} width={width} hover={hover} onHover={setHover} />
      </div>
      {!isCompact && <Legend bands={bands} snapshot={snapshot} />}
      {hover?.snapshot != null && (
        <Tooltip x={hover.x} y={hover.y}>
          <p>
            {capitalized(words.heap)}{" "}
            <b>
              <Figure value={bytes} />
            </b>
            <ExactBytes value={bytes} /> at {timeOf(page, snapshot)}
          </p>
          {isCompact && <Legend bands={bands} snapshot={snapshot} />}
        </Tooltip>
      )}
    </section>
  );
}

export function Timeline({ isCompact }: { isCompact: boolean }) {
  const page = usePage();
  if (hasTimeline(page)) return <FullTimeline isCompact={isCompact} />;
  return (
    <section class="card flat" aria-label="Timeline">
      <Empty>
        There is no timeline:{" "}
        {page.process.totals.allocated?.blocks === 0
          ? "nothing was allocated"
          : "this profile holds a single moment"}
        .
      </Empty>
    </section>
  );
}
