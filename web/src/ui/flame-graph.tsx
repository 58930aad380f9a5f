import type { TargetedMouseEvent } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { CodeData, SitesData } from "../data";
import { type AmountUnit, formatPercent } from "../format";
import { callTreeOf } from "../model/call-tree";
import { leadingRelevance, OWN, search, sourceOf } from "../model/code";
import {
  type Box,
  bottomUp,
  type Frame,
  follow,
  layOut,
  MOST_ROWS,
  pathOf,
  topDown,
  type Weights,
} from "../model/flame";
import { matchingSites, sum } from "../model/sites";
import { Check, Figure, SearchBox, Segments, Swatch, Tooltip, WholeNames } from "./controls";
import { paint, ROW_PIXELS } from "./flame-paint";
import { onKeys, useWidth } from "./hooks";
import { usePage } from "./page";

export interface FlameProps {
  code: CodeData;
  sites: SitesData;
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
        onChange={(direction) => update({ direction, focus: "" })}
      />
      <Check
        label="Library frames"
        isOn={state.libraries === "shown"}
        onChange={(isOn) => update({ libraries: isOn ? "shown" : "folded", focus: "" })}
      />
      <WholeNames />
      <SearchBox />
    </>
  );
}

function FrameFacts({
  frame,
  root,
  code,
  unit,
  weights,
}: FlameProps & { frame: Frame; root: Frame }) {
  const source = sourceOf(code, frame.place).replace(/:\d+$/, "");
  return (
    <>
      <p class="name">{frame.parent ? code.names.whole[frame.name] : "Everything"}</p>
      <p>
        <b>
          <Figure
            value={weights.before ? frame.value - frame.before : frame.value}
            unit={unit}
            isChange={!!weights.before}
          />
        </b>
        <span class="muted">
          {" · "}
          {weights.before ? (
            <>
              <Figure value={frame.before} unit={unit} /> to{" "}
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

export function FlameGraph(props: FlameProps) {
  const { code, sites, weights, unit } = props;
  const { state, update, words, isDark } = usePage();
  const [container, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, point] = useState<{ box: Box; x: number; y: number } | null>(null);

  const root = useMemo(() => {
    const tree = callTreeOf(code, sites, state.libraries);
    return state.direction === "top-down" ? topDown(tree, weights) : bottomUp(tree, weights);
  }, [code, sites, weights, state.libraries, state.direction]);
  const focus = useMemo(() => follow(root, state.focus), [root, state.focus]);
  const boxes = useMemo(() => layOut(focus, width), [focus, width]);
  const matches = useMemo(() => search(code, state.search), [code, state.search]);
  const found = useMemo(() => {
    const { value, before } = weights;
    return (
      matches &&
      sum(
        matchingSites(sites, matches).map((is, site) => is * (value[site] - (before?.[site] ?? 0))),
      )
    );
  }, [sites, matches, weights]);

  const isDifference = weights.before !== null;
  // Painting depends on the theme.
  useLayoutEffect(() => {
    if (!canvas.current || width === 0) return;
    paint(canvas.current, boxes, width, {
      labelOf: (frame) => (frame.parent ? code.names[state.names][frame.name] : "Everything"),
      amountOf: ({ value, before }) =>
        isDifference ? words.change(value - before, unit) : words.amount(value, unit),
      isFound: matches && ((frame) => matches.names[frame.name] || matches.places[frame.place]),
      isDifference,
    });
  }, [code, boxes, width, matches, isDifference, unit, state.names, isDark]);

  const current = pointed && boxes.includes(pointed.box) ? pointed : null;
  const boxAt = ({ currentTarget, clientX, clientY }: TargetedMouseEvent<HTMLCanvasElement>) => {
    const { left, top } = currentTarget.getBoundingClientRect();
    const row = Math.floor((clientY - top) / ROW_PIXELS);
    return boxes.find(
      (box) => box.row === row && box.x <= clientX - left && clientX - left < box.x + box.width,
    );
  };
  const zoomTo = (box: Box | undefined) => box && update({ focus: pathOf(box.frame) });
  const move = ({ key }: KeyboardEvent) => {
    const from = current?.box ?? boxes.find(({ frame }) => frame === focus);
    const box = from && (neighbour(boxes, from, key) ?? from);
    if (!box || !canvas.current) return;
    const below = canvas.current.getBoundingClientRect().top + (box.row + 1) * ROW_PIXELS;
    scrollBy(0, below - Math.max(5 * ROW_PIXELS, Math.min(innerHeight - ROW_PIXELS, below)));
    const { left, top } = canvas.current.getBoundingClientRect();
    point({ box, x: left + box.x + box.width / 2, y: top + (box.row + 0.5) * ROW_PIXELS });
  };

  const hasOwnCode = useMemo(() => leadingRelevance(code, sites) === OWN, [code, sites]);
  const total = isDifference ? root.value - root.before : root.value;
  return (
    <>
      <div class="caption">
        <span role="status">
          <b>
            <Figure value={total} unit={unit} isChange={isDifference} />
          </b>{" "}
          {props.description}
          {found !== null && (
            <span class="found">
              {" · "}
              <b>
                <Figure value={found} unit={unit} isChange={isDifference} />
              </b>
              {!isDifference && ` (${formatPercent(found, total)})`} in stacks that match
            </span>
          )}
          {boxes.at(-1)?.row === MOST_ROWS - 1 && " · zoom in to see deeper frames"}
        </span>
        {focus !== root && (
          <button type="button" class="link" onClick={() => update({ focus: "" })}>
            Zoom out
          </button>
        )}
        {focus !== root && state.view === "flame" && focus.name !== 0 && (
          <button
            type="button"
            class="link"
            onClick={() =>
              update({
                view: "sites",
                group: "site",
                selected: "",
                search: code.names.whole[focus.name],
              })
            }
          >
            List its sites
          </button>
        )}
        <Key
          entries={
            matches
              ? { found: "Match" }
              : isDifference
                ? { grew: "Grew", shrank: "Shrank" }
                : {
                    own: hasOwnCode ? "Your code" : "Named code",
                    library: hasOwnCode ? "Library" : "Runtime or unnamed",
                    type: sites.type.some(Boolean) && "Type",
                  }
          }
        />
      </div>
      <div ref={container} class="flame">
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
              <FrameFacts {...props} frame={current.box.frame} root={root} />
            </Tooltip>
          )}
        </div>
      </div>
    </>
  );
}
