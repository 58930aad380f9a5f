import type { TargetedMouseEvent } from "preact";
import { useState } from "preact/hooks";
import { cornersOf, snapshotHeldAt } from "../model/corners";
import { detailedSnapshots, snapshotAfter, snapshotNear } from "../model/moments";
import { marginsOf } from "./chart";
import { onKeys } from "./hooks";
import { timeOf, usePage } from "./page";
import type { Viewport } from "./viewport";

const LEAST_DRAG_PIXELS = 5;
const PULL_PIXELS = 6;
/** Of the width, for the label of a mark. */
const LEAST_LABEL_ROOM = 0.03;
/** More would hide the heap, so they become ticks above it. */
const MOST_MARK_LINES = 20;

function Marks({ viewport }: { viewport: Viewport }) {
  const { process, unit } = usePage();
  const { peakSnapshot, peakBytes } = process.totals;
  const peak = viewport.ticks[peakSnapshot ?? 0];
  const marks = process.marks.filter(({ at }) => viewport.shows(at[unit]));
  const places = marks.map(({ at }) => viewport.placeOf(at[unit]));
  return (
    <>
      {marks.map(({ name, at }, index) => {
        const room = (places[index + 1] ?? 1.02) - places[index];
        return (
          <div
            key={index}
            class={marks.length > MOST_MARK_LINES ? "mark crowded" : "mark"}
            style={{ ...viewport.styleAt(at[unit]), width: `${100 * room}%` }}
          >
            <span title={name}>{room < LEAST_LABEL_ROOM ? "" : name}</span>
          </div>
        );
      })}
      {peakBytes > 0 && viewport.shows(peak) && (
        <div class="peak" style={viewport.styleAt(peak)}>
          <span>Peak</span>
        </div>
      )}
    </>
  );
}

/** Points out the snapshots that can be chosen, unless all can. */
function Dots({ viewport }: { viewport: Viewport }) {
  const detailed = detailedSnapshots(usePage().process);
  if (detailed.length === viewport.ticks.length) return null;
  const shown = detailed.filter((snapshot) => viewport.shows(viewport.ticks[snapshot]));
  return (
    <>
      {shown.map((snapshot) => (
        <span key={snapshot} class="dot" style={viewport.styleAt(viewport.ticks[snapshot])} />
      ))}
    </>
  );
}

function Selection({ viewport, from, to }: { viewport: Viewport; from: number; to: number }) {
  const [left, right] = [from, to].map((snapshot) => viewport.placeOf(viewport.ticks[snapshot]));
  if (right < 0 || left > 1) return null;
  const inset = (place: number) => `${100 * Math.max(0, place)}%`;
  return (
    <div
      class={from === to ? "selection moment" : "selection"}
      style={{ left: inset(left), right: inset(1 - right) }}
    />
  );
}

export interface Pointer {
  x: number;
  y: number;
  ticks: number;
  snapshot: number | null;
}

/** Lies over the plotted area, and takes its clicks, drags and keys. */
export function Scrubber(props: {
  viewport: Viewport;
  width: number;
  hover: Pointer | null;
  onHover: (pointer: Pointer | null) => void;
}) {
  const { viewport, hover, onHover } = props;
  const page = usePage();
  const { process, moment, unit } = page;
  const [press, setPress] = useState<Pointer | null>(null);

  const pointerOf = ({
    currentTarget,
    clientX: x,
    clientY: y,
  }: TargetedMouseEvent<HTMLElement>): Pointer => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const place = Math.max(0, Math.min(1, (x - left) / width));
    const ticks = viewport.from + place * (viewport.to - viewport.from);
    const peak = process.totals.holdersSnapshot;
    const isAtPeak =
      peak !== null &&
      Math.abs(viewport.placeOf(viewport.ticks[peak]) - place) * width < PULL_PIXELS;
    // Many snapshots may share the first tick, and the last.
    const detailed = detailedSnapshots(process);
    const edge = x <= left ? detailed[0] : x >= left + width ? detailed.at(-1) : undefined;
    const pull = (PULL_PIXELS / width) * (viewport.to - viewport.from);
    const held = snapshotHeldAt(cornersOf(page.data, unit, viewport.ticks), ticks, pull);
    const near = isAtPeak ? peak : (held ?? snapshotNear(process, unit, ticks));
    return { x, y, ticks, snapshot: viewport.isZoomed ? near : (edge ?? near) };
  };
  const draggedTo = (pointer: Pointer | null): [number, number] | null => {
    if (press?.snapshot == null || pointer?.snapshot == null) return null;
    const other =
      Math.abs(pointer.x - press.x) < LEAST_DRAG_PIXELS ? press.snapshot : pointer.snapshot;
    return [press.snapshot, other];
  };
  const select = (anchor: number, head: number, gesture?: string) =>
    page.update({ at: anchor === head ? String(head) : `${anchor}-${head}` }, gesture);
  const step = (steps: number) => (event: KeyboardEvent) => {
    if (!moment) return;
    const next = snapshotAfter(process, moment.head, steps);
    select(event.shiftKey ? moment.anchor : next, next, "step");
  };
  const centre = viewport.ticks[moment?.head ?? 0];
  const shown = draggedTo(hover) ?? (moment && [moment.anchor, moment.head]);
  const { top, right, bottom, left } = marginsOf(process, props.width);
  return (
    <div
      class="scrubber"
      role="slider"
      tabIndex={0}
      aria-label="Moment"
      aria-valuemin={0}
      aria-valuemax={viewport.ticks.length - 1}
      aria-valuenow={moment?.head ?? 0}
      aria-valuetext={timeOf(page, moment?.head ?? 0)}
      style={{ inset: `${top}px ${right}px ${bottom}px ${left}px` }}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setPress(pointerOf(event));
      }}
      onPointerMove={(event) => onHover(pointerOf(event))}
      onPointerLeave={() => onHover(null)}
      onPointerCancel={() => setPress(null)}
      onPointerUp={(event) => {
        const range = draggedTo(pointerOf(event));
        if (range) select(range[0], range[1]);
        setPress(null);
      }}
      onWheel={(event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        viewport.zoom(
          Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 150),
          pointerOf(event).ticks,
        );
      }}
      onKeyDown={onKeys({
        ArrowLeft: step(-1),
        ArrowRight: step(1),
        Home: step(-Infinity),
        End: step(Infinity),
        "+": () => viewport.zoom(2, centre),
        "=": () => viewport.zoom(2, centre),
        "-": () => viewport.zoom(0.5, centre),
        0: () => viewport.show(0, Infinity),
      })}
    >
      <Marks viewport={viewport} />
      <Dots viewport={viewport} />
      {shown && <Selection viewport={viewport} from={Math.min(...shown)} to={Math.max(...shown)} />}
      {hover?.snapshot != null && viewport.shows(viewport.ticks[hover.snapshot]) && (
        <div class="hover" style={viewport.styleAt(viewport.ticks[hover.snapshot])} />
      )}
    </div>
  );
}
