// The commands that print what the page shows.
import type { BaselineData, CodeData, Compared, ProcessData, ReportData } from "../data";
import { type FrameKey, fileName, functionsOf, NOWHERE, nameOfFrame } from "./code";
import type { Measure } from "./measures";
import type { Moment } from "./moments";
import type { Path } from "./scope";
import type { Row, Selection } from "./selection";
import type { Grouping } from "./sites";

/** One word for a shell. */
export const quoted = (word: string) =>
  /^[\w+=.,/:@%-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const option = (name: string, value: string) =>
  value === "" ? `${name} ''` : `${name}=${quoted(value)}`;

/** `cairn NAME` on the page's profile, with the filters and the process. */
export function commandFor(
  data: ReportData,
  process: ProcessData,
  name: string,
  input = data.input,
): string {
  const words = ["cairn", name, input];
  if (data.processes.length > 1) {
    words.push(option("--process", `#${data.processes.indexOf(process) + 1}`));
  }
  return words.join(" ");
}

const placesNamed = (code: CodeData, name: number) =>
  code.places.name.flatMap((other, place) => (other === name ? [place] : []));

/** The file of a place, with its folders only if a rival's file has the same name. */
function fileAmong(code: CodeData, place: number, rivals: number[]): string {
  const { file } = code.places;
  const name = fileName(code.paths[file[place]]);
  const isShared = rivals.some(
    (rival) => file[rival] !== file[place] && fileName(code.paths[file[rival]]) === name,
  );
  return isShared ? code.paths[file[place]] : name;
}

function lineArgument(code: CodeData, place: number): string {
  if (place === NOWHERE) return "";
  const { name, file, line, module } = code.places;
  const rivals = placesNamed(code, name[place]).filter((other) => other !== place);
  const parts = [code.names.whole[name[place]]];
  if (file[place] !== 0 || rivals.length > 0) {
    parts.push(`${fileAmong(code, place, rivals)}:${line[place]}`);
  }
  const isTwin = (rival: number) =>
    file[rival] === file[place] && line[rival] === line[place] && module[rival] !== module[place];
  if (rivals.some(isTwin)) parts.push(code.paths[module[place]]);
  return parts.join("@");
}

function frameArgument(code: CodeData, frame: FrameKey, types: number[]): string {
  const name = nameOfFrame(code, frame);
  const whole = code.names.whole[name];
  const rivals = placesNamed(code, name).filter((place) => functionsOf(code)[place] !== frame);
  if (frame < 0) return rivals.length === 0 ? whole : `${whole}@type`;
  if (frame === NOWHERE || (rivals.length === 0 && !types.includes(name))) return whole;
  const { file, module } = code.places;
  // Without a file, its file is the empty one, and its module tells it apart.
  if (file[frame] === 0) return `${whole}@@${code.paths[module[frame]]}`;
  return `${whole}@${fileAmong(code, frame, rivals)}`;
}

function pathOptions(code: CodeData, { sites }: Selection, path: Path): string[] {
  return [
    ...(path.isBottomUp ? ["--bottom-up"] : []),
    ...(path.hasLibraryFrames ? ["--all-frames"] : []),
    ...path.frames.map((frame) => option("--path", frameArgument(code, frame, sites.type))),
  ];
}

function momentOptions({ kind, snapshot, range }: Moment): string[] {
  if (kind === "peak" || kind === "exit") return [`--at=${kind}`];
  return [`--at=${range ? `snapshot:${range.start}..` : ""}snapshot:${snapshot}`];
}

/** A site alone has no name, so its row gets those of its line and its type. */
function rowOptions(code: CodeData, { sites }: Selection, { grouping, key }: Row): string[] {
  const line = (place: number) => option("--line", lineArgument(code, place));
  const type = (name: number) => option("--type", name === 0 ? "" : code.names.whole[name]);
  if (grouping === "site") return [line(sites.blamed[key]), type(sites.type[key])];
  return [grouping === "line" ? line(key) : type(key)];
}

const ORDERS = { live: "", blocks: "objects", allocated: "allocated", allocations: "count" };

export interface SitesQuery {
  grouping: Grouping;
  order?: Measure;
  row?: Row;
  isWithoutSearch?: boolean;
}

export function sitesCommand(data: ReportData, selection: Selection, query: SitesQuery): string {
  const { process, moment, measure, scope } = selection;
  const order = ORDERS[query.order ?? measure];
  return [
    commandFor(data, process, "sites"),
    ...(moment ? momentOptions(moment) : []),
    ...(order ? [`--sort=${order}`] : []),
    ...(query.grouping === "site" ? [] : [`--by-${query.grouping}`]),
    ...(scope.search && !query.isWithoutSearch ? [option("--search", scope.search.text)] : []),
    ...(query.row ? rowOptions(data.code, selection, query.row) : []),
    ...(scope.path ? pathOptions(data.code, selection, scope.path) : []),
  ].join(" ");
}

const COMPARISONS: Record<Compared, string> = {
  peak: "--at=peak",
  leaked: "--at=exit",
  allocated: "--metric=allocated",
  allocations: "--metric=count",
};

export const diffCommand = ({ inputs }: BaselineData, compared: Compared) =>
  `cairn diff ${inputs} ${COMPARISONS[compared]}`;
