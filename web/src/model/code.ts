import type { CodeData, SitesData } from "../data";

export const NOWHERE = 0;
export const PRUNED = 1;

/** The ends of Relevance in src/analysis/code_place.h. */
export const IRRELEVANT = 0;
export const OWN = 5;

export const leadingRelevance = (code: CodeData, sites: SitesData) =>
  sites.blamed.reduce((most, place) => Math.max(most, code.places.relevance[place]), IRRELEVANT);

export const fileName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** "parser.cpp:42", or else the module, unless the name already gives that. */
export function sourceOf(code: CodeData, place: number, form: "short" | "whole" = "short"): string {
  const { name, file, line, module } = code.places;
  const shown = (path: number) =>
    form === "short" ? fileName(code.paths[path]) : code.paths[path];
  if (file[place] !== 0) {
    const hasFolder = form === "short" && namesakesIn(code).has(place);
    const path = hasFolder
      ? code.paths[file[place]].split("/").slice(-2).join("/")
      : shown(file[place]);
    return path + (line[place] === 0 ? "" : `:${line[place]}`);
  }
  const path = shown(module[place]);
  return code.names.whole[name[place]].startsWith(`${path}+`) ? "" : path;
}

/** Computes once for each object. */
export function cached<Key extends object, Value>(compute: (key: Key) => Value) {
  const known = new WeakMap<Key, Value>();
  return (key: Key): Value => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

/** The places whose function has the same name as one in a file of the same name elsewhere. */
const namesakesIn = cached((code: CodeData): Set<number> => {
  const { name, file } = code.places;
  const keys = name.map((own, place) => `${own} ${fileName(code.paths[file[place]])}`);
  const lastFile = new Map(keys.map((key, place) => [key, file[place]]));
  const shared = new Set(keys.filter((key, place) => lastFile.get(key) !== file[place]));
  return new Set([...keys.keys()].filter((place) => shared.has(keys[place])));
});

/**
 * A frame of a call tree is a function or a type. A function is a name in one file, and is known by
 * the first of its places. A type is known by its name, negated.
 */
export type FrameKey = number;

/** The function of each place. */
export const functionsOf = cached((code: CodeData): FrameKey[] => {
  const { name, file, module } = code.places;
  const first = new Map<number, number>();
  return name.map((_, place) => {
    const key = (name[place] * code.paths.length + (file[place] || module[place])) * 2;
    const unique = key + (file[place] === 0 ? 0 : 1);
    if (!first.has(unique)) first.set(unique, place);
    return first.get(unique) ?? place;
  });
});

export const nameOfFrame = (code: CodeData, frame: FrameKey) =>
  frame < 0 ? -frame : code.places.name[frame];

/** The file of a function, or else its module. */
export const sourceOfFrame = (code: CodeData, frame: FrameKey) =>
  frame < 0 ? "" : sourceOf(code, frame).replace(/:\d+$/, "");

/** Python has a `<module>` in every file, and many a `<lambda>`, so those need their file too. */
export const isAnonymous = (code: CodeData, frame: FrameKey) =>
  frame > 0 &&
  code.places.file[frame] !== 0 &&
  code.names.short[code.places.name[frame]][0] === "<";

export interface Matches {
  types: boolean[];
  places: boolean[];
}

/** What has the text in it, by the rules of `cairn sites --search`. */
export function search(code: CodeData, text: string): Matches {
  // Only ASCII changes case, as in the command.
  const lower = (mixed: string) => mixed.replace(/[A-Z]+/g, (run) => run.toLowerCase());
  const wanted = lower(text);
  const has = (candidate: string) =>
    /^[ -~]*$/.test(candidate)
      ? candidate.toLowerCase().includes(wanted)
      : lower(candidate).includes(wanted);
  const types = code.names.whole.map((whole, name) => name !== 0 && has(whole));
  const functions = code.names.short.map(
    (short, name) => types[name] || (name !== 0 && has(short)),
  );
  const paths = code.paths.map((path) => lower(wanted.includes("/") ? path : fileName(path)));
  const { file, line, module } = code.places;
  const hasLine = (place: number) =>
    file[place] !== 0 &&
    wanted.includes(":") &&
    `${paths[file[place]]}:${line[place]}`.endsWith(wanted);
  const places = code.places.name.map(
    (name, place) =>
      functions[name] || paths[file[place] || module[place]].includes(wanted) || hasLine(place),
  );
  return { types, places };
}
