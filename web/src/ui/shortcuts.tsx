import { Fragment } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { snapshotAfter } from "../model/moments";
import type { ViewState } from "../state";
import { IconButton } from "./controls";
import { showShortcuts, switchTheme, viewsOf } from "./header";
import { type Keys, onKeys } from "./hooks";
import { type Page, usePage } from "./page";

const HELP: Record<string, [keys: string, action: string][]> = {
  Anywhere: [
    ["1 2 3 4 5", "Go to a view"],
    ["p e", "Show the peak, or the end"],
    ["[ ]", "Show the moment before, or after"],
    ["/", "Search"],
    ["l w", "Library frames; whole names"],
    ["t", "Light or dark"],
    ["Esc", "Undo one of: row, frame, range, zoom, search"],
  ],
  Timeline: [
    ["← →", "Step; with Shift, select a range"],
    ["+ - 0", "Zoom in, out, or to the whole run"],
  ],
  "Flame graph and tables": [
    ["← ↑ ↓ →", "Move"],
    ["Enter", "Zoom to a frame, or select a row"],
  ],
};

/** The narrowest part of the selection goes first. */
function widened({ state, scope, moment, row, item, difference }: Page): Partial<ViewState> {
  if (row || item !== null || difference?.changeSites) return { selected: "" };
  if (scope.path) return { path: "" };
  if (moment?.range) return { at: String(moment.head) };
  return state.zoom ? { zoom: "" } : { search: "" };
}

function keysOf(page: Page): Keys {
  const { data, state, update, process, moment } = page;
  const step = (steps: number) => () => {
    if (moment) update({ at: String(snapshotAfter(process, moment.head, steps)) }, "step");
  };
  const keys: Keys = {
    p: () => update({ at: "peak" }),
    e: () => update({ at: "exit" }),
    "[": step(-1),
    "]": step(1),
    "/": () => {
      if (!document.getElementById("search")) update({ view: "sites" });
      // After the view has been drawn.
      queueMicrotask(() => document.getElementById("search")?.focus());
    },
    l: () => update({ libraries: state.libraries === "folded" ? "shown" : "folded" }),
    w: () => update({ names: state.names === "short" ? "whole" : "short" }),
    t: () => switchTheme(page),
    "?": showShortcuts,
    Escape: () => update(widened(page)),
  };
  for (const [index, view] of Object.keys(viewsOf(data)).entries()) {
    keys[index + 1] = () => update({ view: view as ViewState["view"] });
  }
  return keys;
}

/** The keys that work anywhere, and the list of all of them. */
export function Shortcuts() {
  const page = usePage();
  useLayoutEffect(() => {
    const handle = (event: KeyboardEvent) => {
      const isTaken = (event.target as Element).closest("#search, dialog[open]");
      if (!isTaken) onKeys(keysOf(page))(event);
    };
    document.addEventListener("keydown", handle);
    return () => document.removeEventListener("keydown", handle);
  });
  return (
    <dialog aria-label="Keyboard shortcuts">
      <div class="toolbar">
        <h2>Keyboard shortcuts</h2>
        <IconButton
          icon="close"
          label="Close"
          onClick={() => document.querySelector("dialog")?.close()}
        />
      </div>
      {Object.entries(HELP).map(([title, rows]) => (
        <section key={title}>
          <h3>{title}</h3>
          <dl>
            {rows.map(([keys, action]) => (
              <Fragment key={keys}>
                <dt>
                  {keys.split(" ").map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{action}</dd>
              </Fragment>
            ))}
          </dl>
        </section>
      ))}
      <section class="muted small">
        Made by cairn {page.data.version}, with Preact and uPlot. Their licences are at the top of
        this page's source.
      </section>
    </dialog>
  );
}
