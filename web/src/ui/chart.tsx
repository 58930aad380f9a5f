// The timeline's areas and axes. What can be pointed at lies on top, in scrubber.tsx.
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { ProcessData, TimeUnit } from "../data";
import { formatAxisLabel } from "../format";
import { cornersOf, withVisibleSpikes } from "../model/corners";
import { bridged, type History, highestBetween, residentTicks } from "../model/history";
import { largest } from "../model/sites";
import type { Band } from "./bands";
import { cssValue, NARROW_PIXELS } from "./hooks";
import { usePage } from "./page";

const SPIKE_PIXELS = 4;
const POWERS_OF_TWO = Array.from({ length: 62 }, (_, power) => 2 ** power);
const ROUND_NUMBERS = Array.from({ length: 18 }, (_, power) =>
  [1, 2, 5].map((n) => n * 10 ** power),
).flat();

/** On the heap's own axis, it would flatten the heap. */
export const hasResidentAxis = ({ totals }: ProcessData) =>
  (totals.resident?.bytes ?? 0) > 2 * totals.peakTotalBytes;

/** Around the plotted area, in pixels. A phone has no room for the second axis's labels. */
export function marginsOf(process: ProcessData, width: number) {
  if (width < NARROW_PIXELS) return { top: 20, right: 20, bottom: 24, left: 56 };
  return { top: 20, right: hasResidentAxis(process) ? 68 : 28, bottom: 24, left: 68 };
}

interface Layer {
  colour: string;
  top: History;
}

/** From the highest down, since each is painted over the one before. */
function layersOf({ timeline }: ProcessData, unit: TimeUnit, bands: Band[]): Layer[] {
  const { heapBytes, extraBytes, stackBytes } = timeline;
  const layers: Layer[] = [];
  for (const { colour, bytes } of bands) {
    const below = layers[0]?.top;
    layers.unshift({
      colour,
      top: bytes.map((held, at) => (held === null ? null : held + (below?.[at] ?? 0))),
    });
  }
  const withExtra = heapBytes.map((bytes, at) => bytes + extraBytes[at]);
  return [
    ...(largest(stackBytes) > 0
      ? [{ colour: "stacks", top: withExtra.map((bytes, at) => bytes + stackBytes[at]) }]
      : []),
    ...(largest(extraBytes) > 0 ? [{ colour: "overhead", top: withExtra }] : []),
    { colour: "rest", top: heapBytes },
    ...layers.map(({ colour, top }) => ({
      colour,
      top: bridged(top, timeline.at[unit], heapBytes),
    })),
  ];
}

/** Drawn through its own samples, which do not fall on the snapshots. */
function residentSeries(process: ProcessData, unit: TimeUnit): uPlot.Series {
  const scale = hasResidentAxis(process) ? "resident" : "y";
  const ticks = residentTicks(process, unit);
  return {
    scale,
    stroke: cssValue("resident"),
    width: 1.5,
    dash: [4 * devicePixelRatio, 3 * devicePixelRatio],
    points: { show: false },
    paths: (plot) => {
      const stroke = new Path2D();
      for (const [sample, bytes] of process.resident.bytes.entries()) {
        stroke.lineTo(plot.valToPos(ticks[sample], "x", true), plot.valToPos(bytes, scale, true));
      }
      const clip = new Path2D();
      clip.rect(plot.bbox.left, plot.bbox.top, plot.bbox.width, plot.bbox.height);
      return { stroke, clip };
    },
  };
}

function axisOf(unit: TimeUnit, more: uPlot.Axis): uPlot.Axis {
  return {
    stroke: cssValue("muted"),
    font: `11px ${cssValue("sans")}`,
    incrs: unit === "bytes" ? POWERS_OF_TWO : ROUND_NUMBERS,
    values: (_, splits) => splits.map((ticks) => formatAxisLabel(ticks, unit)),
    grid: { show: false },
    ticks: { show: false },
    ...more,
  };
}

export function Chart(props: {
  bands: Band[];
  from: number;
  to: number;
  width: number;
  height: number;
}) {
  const { bands, from, to, width, height } = props;
  const { data, process, unit, state, isDark } = usePage();
  const showsResident = state.resident === "shown" && process.resident.bytes.length > 0;
  const element = useRef<HTMLDivElement>(null);

  // The colours depend on the theme.
  useLayoutEffect(() => {
    if (!element.current || width === 0) return;
    const corners = withVisibleSpikes(
      cornersOf(data, unit, process.timeline.at[unit]),
      process.timeline.heapBytes,
      ((to - from) * SPIKE_PIXELS) / width,
    );
    const ticks = corners.map(({ at }) => at);
    const margins = marginsOf(process, width);
    const layers = layersOf(process, unit, bands).map(({ colour, top }) => ({
      colour,
      top: corners.map(({ snapshot }) => top[snapshot]),
    }));
    const hasSecondAxis = showsResident && hasResidentAxis(process);
    const labelsSecondAxis = hasSecondAxis && width >= NARROW_PIXELS;
    const mostResident = showsResident
      ? highestBetween(residentTicks(process, unit), process.resident.bytes, from, to)
      : 0;
    const tops = layers[0].top.map((bytes) => bytes ?? 0);
    const most = Math.max(
      highestBetween(ticks, tops, from, to),
      hasSecondAxis ? 1 : mostResident,
      1,
    );
    const plot = new uPlot(
      {
        width,
        height,
        padding: [margins.top, labelsSecondAxis ? 0 : margins.right, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        scales: {
          x: { time: false, range: [from, to] },
          y: { range: [0, most * 1.04] },
          resident: { range: [0, mostResident * 1.04] },
        },
        axes: [
          axisOf(unit, { size: margins.bottom, space: 80 }),
          axisOf("bytes", {
            size: margins.left,
            space: 22,
            grid: { stroke: cssValue("line"), width: 1 },
          }),
          axisOf("bytes", {
            show: labelsSecondAxis,
            scale: "resident",
            side: 1,
            size: margins.right,
            space: 22,
          }),
        ],
        series: [
          {},
          ...layers.map(({ colour }) => ({
            fill: cssValue(colour),
            stroke: cssValue("card"),
            width: 0.6,
            points: { show: false },
          })),
          ...(showsResident ? [residentSeries(process, unit)] : []),
        ],
      },
      [ticks, ...layers.map(({ top }) => top), ...(showsResident ? [tops] : [])],
      element.current,
    );
    return () => plot.destroy();
  }, [process, unit, bands, from, to, width, height, showsResident, isDark]);

  return <div ref={element} class="chart" style={{ height: `${height}px` }} />;
}
