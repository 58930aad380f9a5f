// What src/view/page writes. Tables are stored by column, and a number named after a table indexes it.

export type TimeUnit = "time" | "bytes" | "instructions";

export interface ReportData {
  version: string;
  subject: "heap" | "pages" | "java";
  hasCounts: boolean;
  /** It has only the blocks that were made after `cairn attach` began. */
  isAttached: boolean;
  /** Unless 0, every amount is an estimate. */
  sampleIntervalBytes: number;
  warnings: string[];
  filters: string[];
  /** For offered commands: the profile's name and the filters, quoted for a shell. */
  input: string;
  timeUnits: TimeUnit[];
  code: CodeData;
  processes: ProcessData[];
  firstProcess: number;
  combined: CombinedData | null;
  baseline: BaselineData | null;
}

export interface CodeData {
  /** Of functions and types. Name 0 is unknown. */
  names: { whole: string[]; short: string[] };
  /** Of source files and modules. Path 0 is empty. */
  paths: string[];
  /** Place 0 is nowhere, and place 1 stands for pruned calls. */
  places: { name: number[]; file: number[]; line: number[]; module: number[]; relevance: number[] };
  /** Null without --source. */
  sources: SourceData | null;
}

export interface SourceData {
  /** The text of some lines, by path and line number. */
  lines: Record<number, Record<number, string> | undefined>;
  /** Those whose file was written after the program was built. */
  doubtfulPlaces: number[];
}

export interface SitesData {
  /** Stack 0 is empty. Each other is a place, and a caller that many rows earlier. */
  stacks: { callerDistance: number[]; place: number[] };
  stack: number[];
  type: number[];
  blamed: number[];
  via: number[];
  caller: number[];
  /** What was pruned, in a sentence. Empty if nothing was. */
  pruning: string;
}

export interface Amount {
  bytes: number;
  blocks: number;
}

export interface ProcessData {
  pid: number;
  parentPid: number;
  command: string;
  program: string;
  startMicroseconds: number;
  ending: string;
  wasKilled: boolean;
  isRunning: boolean;
  /** One moment that is not the peak: Valgrind's --xtree-memory. */
  isExecutionTree: boolean;
  /** Massif does not list a stack under this share of a snapshot. Null for other profiles. */
  thresholdPercent: number | null;
  totals: Totals;
  hints: string[];
  /** A sentence for each place that grew steadily. */
  growing: string[];
  sites: SitesData;
  counts: {
    allocatedBytes: number[];
    allocatedBlocks: number[];
    keptByRuntime: number[];
  };
  timeline: Timeline;
  resident: { microseconds: number[]; bytes: number[] };
  marks: { name: string; at: Record<TimeUnit, number> }[];
}

export interface Totals {
  peakBytes: number;
  peakTotalBytes: number;
  /** What to call the figure if it is not surely the peak. */
  doubtfulPeakTitle: string | null;
  peakSnapshot: number | null;
  /** The snapshot that shows who holds the peak. */
  holdersSnapshot: number | null;
  allocated: Amount | null;
  liveAtEnd: Amount | null;
  keptByRuntime: Amount | null;
  resident: { bytes: number; parts: [string, number][] } | null;
}

/** The sites that hold something else than in the breakdown before. Each is so far after the last. */
export interface Changes {
  siteDistance: number[];
  bytes: number[];
  blocks: number[];
}

/** By snapshot. */
export interface HeapCurve {
  at: Record<TimeUnit, number[]>;
  heapBytes: number[];
}

export interface Timeline extends HeapCurve {
  extraBytes: number[];
  stackBytes: number[];
  /** Null for a snapshot without a breakdown. */
  changes: (Changes | null)[];
}

export interface CombinedData {
  peakBytes: number;
  peakMicroseconds: number;
  microseconds: number;
  levels: number[];
}

export type Compared = "peak" | "leaked" | "allocated" | "allocations";

/** The first process against the baseline's. */
export interface BaselineData {
  command: string;
  /** For `cairn diff`: both profiles, the process and the filters, quoted for a shell. */
  inputs: string;
  isEstimated: boolean;
  timeUnits: TimeUnit[];
  timeline: HeapCurve;
  /** Of both sides. */
  sites: SitesData;
  comparisons: Partial<Record<Compared, Comparison>> & { peak: Comparison };
}

export interface Comparison {
  /** By site. An old site counts under the new one that it became. */
  before: number[];
  after: number[];
  /** The change that it is a part of, or -1. */
  changeOfSite: number[];
  changes: Change[];
}

/** A row of `cairn diff`. */
export interface Change {
  /** The function. If its whole name is empty, the short one describes many places. */
  short: string;
  whole: string;
  source: string;
  type: { short: string; whole: string };
  how: string;
  notes: [phrase: string, name: string][];
  before: number;
  after: number;
}

/** Unpacks the gzipped JSON that the page carries in base64. */
export async function loadData(base64: string): Promise<ReportData> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}
