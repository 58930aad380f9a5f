// The sites that the search and the path leave. src/analysis/site_selection.cpp has the same rules.
import type { CodeData, SitesData } from "../data";
import type { ViewState } from "../state";
import { callTreeOf } from "./call-tree";
import { type FrameKey, type Matches, search } from "./code";
import { type Mask, matchingSites } from "./sites";

export interface Search {
  text: string;
  matches: Matches;
  sites: Uint8Array;
}

export interface Path {
  frames: FrameKey[];
  isBottomUp: boolean;
  hasLibraryFrames: boolean;
  sites: Uint8Array;
}

export interface Scope {
  search: Search | null;
  path: Path | null;
  /** The sites that meet both. */
  sites: Mask;
}

export function searchOf(code: CodeData, sites: SitesData, typed: string): Search | null {
  const text = typed.trim();
  if (text === "") return null;
  const matches = search(code, text);
  return { text, matches, sites: matchingSites(sites, matches) };
}

/** Null unless some stack follows it. */
export function pathOf(
  code: CodeData,
  sites: SitesData,
  { path, direction, libraries }: ViewState,
): Path | null {
  if (path === "") return null;
  const frames = path.split(".").map(Number);
  const isBottomUp = direction === "bottom-up";
  const onPath = callTreeOf(code, sites, libraries).sitesOnPath(frames, isBottomUp);
  if (!onPath.includes(1)) return null;
  return { frames, isBottomUp, hasLibraryFrames: libraries === "shown", sites: onPath };
}
