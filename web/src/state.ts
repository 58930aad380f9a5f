// What is being looked at. All of it lives in the URL's fragment, so that a link brings it back.
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";

/** The first of each is the default. */
const CHOICES = {
  view: ["overview", "flame", "sites", "processes", "baseline"],
  theme: ["auto", "light", "dark"],
  unit: ["auto", "time", "bytes", "instructions"],
  by: ["line", "type"],
  resident: ["shown", "hidden"],
  measure: ["live", "blocks", "peak", "leaked", "allocated", "allocations", "short-lived"],
  direction: ["top-down", "bottom-up"],
  libraries: ["folded", "shown"],
  names: ["short", "whole"],
  compared: ["peak", "leaked", "allocated", "allocations"],
  widths: ["change", "size"],
  group: ["site", "line", "type"],
} as const;

/** Whoever reads one of these checks it. */
const TEXTS = {
  process: "", // Counted from 1.
  at: "peak", // Or "exit", a snapshot, or a range of them: "12-40".
  zoom: "", // Of the timeline, as a range of ticks.
  search: "",
  focus: "", // The names that lead to the flame graph's widest frame: "4.17.9".
  sort: "", // A column, after a minus for the other direction.
  selected: "", // A grouping and a key: "line.12".
};

type Choices = { -readonly [Key in keyof typeof CHOICES]: (typeof CHOICES)[Key][number] };
export type ViewState = Choices & typeof TEXTS;

/** A fleeting change, such as a letter typed, adds no step to the browser's history. */
export type Update = (change: Partial<ViewState>, how?: "fleeting") => void;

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

/** `start` overrides the defaults, and must not change. */
export function useViewState(start: Partial<ViewState>): [ViewState, Update] {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = () => setFragment(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const update = useCallback<Update>(
    (change, how) => {
      const next = fragmentOf({ ...parse(location.hash, start), ...change }, start);
      if (next === (location.hash || "#")) return;
      history[how === "fleeting" ? "replaceState" : "pushState"](null, "", next);
      setFragment(next);
    },
    [start],
  );
  return [useMemo(() => parse(fragment, start), [fragment, start]), update];
}

/** The two numbers of "12-40", if they rise. */
export function parseRange(text: string): [number, number] | null {
  const [, from, to] = (/^(\d+)-(\d+)$/.exec(text) ?? []).map(Number);
  return from < to ? [from, to] : null;
}
