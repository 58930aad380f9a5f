// What is being looked at. All of it lives in the URL's fragment, so that a link brings it back.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** The first of each is the default. */
const CHOICES = {
  view: [
    "overview",
    "flame",
    "sites",
    "processes",
    "baseline",
    "threads",
    "churn",
    "leaks",
    "owners",
    "resident",
  ],
  theme: ["auto", "light", "dark"],
  unit: ["auto", "time", "bytes", "instructions"],
  by: ["line", "type"],
  resident: ["shown", "hidden"],
  measure: ["live", "blocks", "peak", "leaked", "allocated", "allocations"],
  direction: ["top-down", "bottom-up"],
  libraries: ["folded", "shown"],
  names: ["short", "whole"],
  widths: ["change", "size"],
  group: ["site", "line", "type"],
} as const;

/** Whoever reads one of these checks it. */
const TEXTS = {
  process: "", // Counted from 1.
  at: "peak", // Or "exit", a snapshot, or a range from its fixed end to its moving one: "40-12".
  zoom: "", // Of the timeline, as a range of ticks.
  search: "",
  path: "", // The frames that lead to the flame graph's widest one: "4.17.-9".
  sort: "", // A column, after a minus for the other direction.
  selected: "", // A row, as a grouping and a key: "line.12".
};

type Choices = { -readonly [Key in keyof typeof CHOICES]: (typeof CHOICES)[Key][number] };
export type ViewState = Choices & typeof TEXTS;

/**
 * Changes that follow each other with the same `gesture`, such as the letters of one search, are
 * one step of the browser's history. An empty change ends the gesture.
 */
export type Update = (change: Partial<ViewState>, gesture?: string) => void;

function parse(fragment: string, start: Partial<ViewState>): ViewState {
  const given = new URLSearchParams(fragment.slice(1));
  const state: Record<string, string> = { ...TEXTS };
  for (const [key, values] of Object.entries(CHOICES)) state[key] = values[0];
  Object.assign(state, start);
  for (const key of Object.keys(TEXTS)) state[key] = given.get(key) ?? state[key];
  for (const [key, values] of Object.entries<readonly string[]>(CHOICES)) {
    state[key] = values.find((value) => value === given.get(key)) ?? state[key];
  }
  return state as ViewState;
}

function fragmentOf(state: ViewState, start: Partial<ViewState>): string {
  const usual: Record<string, string> = parse("", start);
  return `#${new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== usual[key]))}`;
}

/** Marks the entries of the history that the page wrote, unlike a URL that someone typed. */
const OWN_ENTRY = "cairn";

function writeHistory(how: "pushState" | "replaceState", fragment: string) {
  try {
    history[how](OWN_ENTRY, "", fragment);
  } catch {
    // Firefox refuses changes at the pace of a key that is held down. The next one catches up.
  }
}

/** `start` overrides the defaults, `apply` makes a change, and neither may change. */
export function useViewState(
  start: Partial<ViewState>,
  apply: (state: ViewState, change: Partial<ViewState>) => ViewState,
): [ViewState, Update] {
  const [state, setState] = useState(() => parse(location.hash, start));
  const latest = useRef<{ state: ViewState; gesture?: string }>({ state });
  const [update, follow] = useMemo(() => {
    const show = (next: ViewState, how: "pushState" | "replaceState", gesture?: string) => {
      latest.current = { state: next, gesture };
      writeHistory(how, fragmentOf(next, start));
      setState(next);
    };
    const update: Update = (change, gesture) => {
      const before = latest.current;
      const next = apply(before.state, change);
      if (fragmentOf(next, start) === fragmentOf(before.state, start)) {
        if (gesture !== before.gesture) before.gesture = undefined;
        return;
      }
      const goesOn = "theme" in change || (gesture !== undefined && gesture === before.gesture);
      show(next, goesOn ? "replaceState" : "pushState", gesture);
    };
    // The theme is no step of the history, so Back and Forward keep it.
    const follow = () => {
      const next = parse(location.hash, start);
      if (history.state === OWN_ENTRY) next.theme = latest.current.state.theme;
      show(next, "replaceState");
    };
    return [update, follow];
  }, [start, apply]);
  useLayoutEffect(() => {
    history.replaceState(OWN_ENTRY, "");
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [follow]);
  return [state, update];
}

/** The two numbers of "12-40", if they differ. */
export function parsePair(text: string): [number, number] | null {
  const match = /^(\d+)-(\d+)$/.exec(text);
  return match && Number(match[1]) !== Number(match[2])
    ? [Number(match[1]), Number(match[2])]
    : null;
}
