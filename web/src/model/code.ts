import type { CodeData, SitesData } from "../data";

export const NOWHERE = 0;
export const PRUNED = 1;

/** The ends of Relevance in src/analysis/code_place.h. */
export const IRRELEVANT = 0;
export const OWN = 5;

export const leadingRelevance = (code: CodeData, sites: SitesData) =>
  sites.blamed.reduce((most, place) => Math.max(most, code.places.relevance[place]), IRRELEVANT);

const fileName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** "parser.cpp:42", or else the module, unless the name already gives that. */
export function sourceOf(code: CodeData, place: number, form: "short" | "whole" = "short"): string {
  const { name, file, line, module } = code.places;
  const shown = (path: number) =>
    form === "short" ? fileName(code.paths[path]) : code.paths[path];
  if (file[place] !== 0) return shown(file[place]) + (line[place] === 0 ? "" : `:${line[place]}`);
  const path = shown(module[place]);
  return code.names.whole[name[place]].startsWith(`${path}+`) ? "" : path;
}

export interface Matches {
  names: boolean[];
  places: boolean[];
}

/** What has the text in its name, file or module, in any case. Null if there is no text. */
export function search(code: CodeData, text: string): Matches | null {
  const wanted = text.trim().toLowerCase();
  if (wanted === "") return null;
  const has = (candidate: string) => candidate.toLowerCase().includes(wanted);
  const names = code.names.whole.map((whole, name) => has(whole) || has(code.names.short[name]));
  const places = code.places.name.map((name, place) => names[name] || has(sourceOf(code, place)));
  return { names, places };
}
