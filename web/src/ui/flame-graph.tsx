import type { TargetedMouseEvent } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type AmountUnit, formatCount, formatPercent } from "../format";
import { callTreeOf } from "../model/call-tree";
import { isAnonymous, leadingRelevance, nameOfFrame, OWN, sourceOfFrame } from "../model/code";
import {
  type Box,
  bottomUp,
  type Frame,
  follow,
  layOut,
  MOST_ROWS,
  pathTo,
  topDown,
  totalOf,
  type Weights,
} from "../model/flame";
import { hasTypes } from "../model/selection";
import {
  Check,
  Empty,
  ExactBytes,
  Figure,
  Name,
  SearchBox,
  Segments,
  Swatch,
  Tooltip,
  WholeNames,
} from "./controls";
import { paint, ROW_PIXELS } from "./flame-paint";
import { onKeys, useWidth } from "./hooks";
import { usePage } from "./page";

export interface FlameProps {
  weights: Weights;
  unit: AmountUnit;
  /** What the whole is: "live at the peak". */
  description: string;
}

export function FlameControls() {
  const { state, update } = usePage();
  return (
    <>
      <Segments
        label="Direction"
        options={{ "top-down": "Top-down", "bottom-up": "Bottom-up" }}
        value={state.direction}
        onChange={(direction) => update({ direction })}
      />
      <Check
        label="Library frames"
        isOn={state.libraries === "shown"}
        onChange={(isOn) => update({ libraries: isOn ? "shown" : "folded" })}
      />
      <WholeNames />
      <SearchBox />
    </>
  );
}

function FrameFacts({ box, root, unit, weights }: FlameProps & { box: Box; root: Frame }) {
  const { data, difference } = usePage();
  const { code } = data;
  const { frame, elided } = box;
  const source = sourceOfFrame(code, frame.key);
  const value = weights.before ? frame.value - frame.before : frame.value;
  return (
    <>
      {elided && <p class="muted">{formatCount(elided, "frame")}, of which the last is</p>}
      <p class="name">
        {frame.parent ? code.names.whole[nameOfFrame(code, frame.key)] : "Everything"}
      </p>
      <p>
        <b>
          <Figure value={value} unit={unit} isChange={!!weights.before} />
        </b>
        {unit === "bytes" && <ExactBytes value={value} />}
        <span class="muted">
          {" · "}
          {difference && <Figure value={frame.before} unit={unit} />}
          {weights.before ? (
            <>
              {" to "}
              <Figure value={frame.value} unit={unit} />
            </>
          ) : (
            formatPercent(frame.value, root.value)
          )}
          {source && ` · ${source}`}
        </span>
      </p>
    </>
  );
}

function Key({ entries }: { entries: Record<string, string | false> }) {
  return (
    <span class="key">
      {Object.entries(entries).map(
        ([colour, title]) =>
          title && (
            <span key={colour}>
              <Swatch colour={`flame-${colour}`} /> {title}
            </span>
          ),
      )}
    </span>
  );
}

/** The keyboard's next box. */
function neighbour(boxes: Box[], from: Box, key: string): Box | undefined {
  const beside = (box: Box | undefined) => (box?.row === from.row ? box : undefined);
  if (key === "ArrowLeft") return beside(boxes[boxes.indexOf(from) - 1]);
  if (key === "ArrowRight") return beside(boxes[boxes.indexOf(from) + 1]);
  const row = from.row + (key === "ArrowDown" ? 1 : -1);
  return boxes.find(
    (box) => box.row === row && box.x < from.x + from.width && box.x + box.width > from.x + 0.01,
  );
}

/** The total of the zoomed frame, and how much of that the search finds. */
function Caption({ weights, unit, description, isCut }: FlameProps & { isCut: boolean }) {
  const { data, sites, scope, difference, update } = usePage();
  const { code } = data;
  const { path, search } = scope;
  const isChange = weights.before !== null;
  const [whole, total, found] = useMemo(
    () => [null, path?.sites ?? null, scope.sites].map((mask) => totalOf(weights, mask)),
    [weights, scope],
  );
  const hasOwnCode = useMemo(() => leadingRelevance(code, sites) === OWN, [code, sites]);
  const kinds = {
    own: hasOwnCode ? "Your code" : "Named code",
    library: hasOwnCode ? "Library" : "Runtime or unnamed",
    type: hasTypes(sites) && "Type",
  };
  const zoomOut = () => {
    document.querySelector<HTMLElement>(".flame canvas")?.focus({ preventScroll: true });
    update({ path: "" });
  };
  return (
    <div class="caption">
      <span role="status">
        <b>
          <Figure value={total} unit={unit} isChange={isChange} />
        </b>{" "}
        {description}
        {path && (
          <>
            {" in "}
            <Name code={code} name={nameOfFrame(code, path.frames[path.frames.length - 1])} />
            {!isChange && ` (${formatPercent(total, whole)} of all)`}
          </>
        )}
        {search && (
          <span class="found">
            {" · "}
            <b>
              <Figure value={found} unit={unit} isChange={isChange} />
            </b>
            {!isChange && ` (${formatPercent(found, total)})`} in stacks that match
          </span>
        )}
        {isCut && " · zoom in to see deeper frames"}
      </span>
      {path && (
        <button type="button" class="link" onClick={zoomOut}>
          Zoom out
        </button>
      )}
      {(path || search) && !difference && (
        <button type="button" class="link" onClick={() => update({ view: "sites", group: "site" })}>
          List its sites
        </button>
      )}
      <Key
        entries={
          isChange ? { grew: "Grew", shrank: "Shrank" } : search ? { found: "Match" } : kinds
        }
      />
    </div>
  );
}

export function FlameGraph(props: FlameProps) {
  const { weights, unit } = props;
  const { data, sites, scope, state, update, words, isDark } = usePage();
  const { code } = data;
  const [container, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, point] = useState<{ box: Box; x: number; y: number } | null>(null);

  const root = useMemo(() => {
    const tree = callTreeOf(code, sites, state.libraries);
    return (state.direction === "top-down" ? topDown : bottomUp)(tree, weights, scope.search);
  }, [code, sites, weights, scope.search, state.libraries, state.direction]);
  const focus = useMemo(() => follow(root, scope.path?.frames ?? []), [root, scope.path]);
  const boxes = useMemo(() => (focus?.width ? layOut(focus, width) : []), [focus, width]);

  const isDifference = weights.before !== null;
  // Painting depends on the theme.
  useLayoutEffect(() => {
    if (!canvas.current || width === 0) return;
    paint(canvas.current, boxes, width, {
      labelOf: ({ parent, key }) => {
        const name = parent ? code.names[state.names][nameOfFrame(code, key)] : "Everything";
        return isAnonymous(code, key) ? `${sourceOfFrame(code, key)} ${name}` : name;
      },
      amountOf: ({ value, before }) =>
        isDifference ? words.change(value - before, unit) : words.amount(value, unit),
      hasSearch: scope.search !== null,
      isDifference,
    });
  }, [code, boxes, width, isDifference, unit, state.names, isDark]);

  const current = pointed && boxes.includes(pointed.box) ? pointed : null;
  const boxAt = ({ currentTarget, clientX, clientY }: TargetedMouseEvent<HTMLCanvasElement>) => {
    const { left, top } = currentTarget.getBoundingClientRect();
    const row = Math.floor((clientY - top) / ROW_PIXELS);
    return boxes.find(
      (box) => box.row === row && box.x <= clientX - left && clientX - left < box.x + box.width,
    );
  };
  const zoomTo = (box: Box | undefined) => box && update({ path: pathTo(box.frame) });
  const move = ({ key }: KeyboardEvent) => {
    const from = current?.box ?? boxes.find(({ frame }) => frame === focus);
    const box = from && (neighbour(boxes, from, key) ?? from);
    if (!box || !canvas.current) return;
    const below = canvas.current.getBoundingClientRect().top + (box.row + 1) * ROW_PIXELS;
    scrollBy(0, below - Math.max(5 * ROW_PIXELS, Math.min(innerHeight - ROW_PIXELS, below)));
    const { left, top } = canvas.current.getBoundingClientRect();
    point({ box, x: left + box.x + box.width / 2, y: top + (box.row + 0.5) * ROW_PIXELS });
  };

  return (
    <>
      <Caption {...props} isCut={boxes.at(-1)?.row === MOST_ROWS - 1} />
      <div ref={container} class="flame">
        {boxes.length === 0 && (
          <Empty>
            {isDifference ? "Nothing changed" : "There is nothing"}
            {scope.path ? " in this frame." : " to draw."}
          </Empty>
        )}
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Flame graph. Arrow keys move, and Enter zooms."
          onPointerMove={(event) => {
            const box = boxAt(event);
            point(box ? { box, x: event.clientX, y: event.clientY } : null);
          }}
          onPointerLeave={() => point(null)}
          onBlur={() => point(null)}
          onClick={(event) => zoomTo(boxAt(event))}
          onKeyDown={onKeys({
            ArrowLeft: move,
            ArrowRight: move,
            ArrowUp: move,
            ArrowDown: move,
            Enter: () => zoomTo(current?.box),
          })}
        />
        {current && (
          <div
            class="outline"
            style={{
              left: `${current.box.x}px`,
              top: `${current.box.row * ROW_PIXELS}px`,
              width: `${current.box.width - 1}px`,
              height: `${ROW_PIXELS - 1}px`,
            }}
          />
        )}
        <div aria-live="polite">
          {current && (
            <Tooltip x={current.x} y={current.y}>
              <FrameFacts {...props} box={current.box} root={root} />
            </Tooltip>
          )}
        </div>
      </div>
    </>
  );
}
