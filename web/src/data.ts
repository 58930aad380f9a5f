// What src/view/page writes. Tables are stored by column, and a number named after a table indexes it.

export type TimeUnit = "time" | "bytes" | "instructions";

export interface ReportData {
  version: string;
  subject: "heap" | "pages" | "java";
  /** Whether it knows what was allocated, how many blocks are live, and the heap at the end. */
  hasCounts: boolean;
  hasBlocks: boolean;
  hasExit: boolean;
  /** It has only the blocks that were made after `cairn attach` began. */
  isAttached: boolean;
  /** Unless 0, every amount is an estimate. */
  sampleIntervalBytes: number;
  warnings: string[];
  filters: string[];
  /** For offered commands: the profile's name and the filters, quoted for a shell. */
  input: string;
  /** The same without --thread. */
  inputForOneThread: string;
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

/** Stack 0 is empty. Each other is a place, and a caller that many rows earlier. */
export interface Stacks {
  callerDistance: number[];
  place: number[];
}

export interface SitesData {
  stacks: Stacks;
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
  /** Its file has neither a peak nor a timeline, as pprof's. */
  isSingleMoment: boolean;
  /** Massif does not list a stack under this share of a snapshot. Null for other profiles. */
  thresholdPercent: number | null;
  totals: Totals;
  hints: string[];
  /** A sentence for each place that grew steadily. */
  growing: string[];
  /** The most bytes first. Empty if the profile does not know its threads. */
  threads: ThreadData[];
  churn: ChurnData | null;
  scans: ScansData;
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

/** What the threads of one name allocated. */
export interface ThreadData extends Amount {
  name: string;
  lines: { place: number; bytes: number }[];
}

export interface ChurnData {
  allocations: number;
  samples: number;
  otherPlaces: number;
  otherAllocations: number;
  /** The most allocations first. */
  lines: ChurnLine[];
}

export interface ChurnLine extends Amount {
  place: number;
  type: number;
  sizeText: string;
  lifetimeText: string;
  advice: string;
  /** In bytes, and in nanoseconds. */
  sizes: Bucket[];
  lifetimes: Bucket[];
}

export interface Bucket {
  least: number;
  most: number;
  count: number;
  error: number;
}

export interface ScansData {
  all: ScanData[];
  /** The scan of the largest heap, and the latest. They may be one. */
  peak: number | null;
  last: number | null;
}

export interface ScanData {
  point: "peak" | "exit" | "snapshot";
  /** "at the exit". */
  when: string;
  /** Unless empty, why the scan could not be made. */
  failure: string;
  caveats: string[];
  isLowerBound: boolean;
  /** What would bring resident memory down, or empty. */
  advice: string;
  /** What is known of the pages; each includes those before it. */
  pages: "unknown" | "resident" | "pinned" | "trimmable";
  total: ScannedAmounts;
  lostLines: ScannedLines;
  residentLines: ScannedLines;
  /** The first stands for all roots together. */
  owners: OwnerData[];
  arenas: { live: number; resident: number; free: number; trimmable: number }[];
}

/** ScannedSite in src/profile/scan.h. */
export interface ScannedAmounts {
  live: Amount;
  lost: Amount;
  indirect: Amount;
  through: Amount;
  resident: number;
  pinned: number;
}

export interface ScannedLine extends ScannedAmounts {
  place: number;
  caller: number;
  type: number;
  /** Of its largest site, innermost first. */
  trace: number[];
}

/** The largest of so many. */
export interface ScannedLines {
  rows: ScannedLine[];
  count: number;
}

/** Its amount is what it retains. Its smallest children may be left out. */
export interface OwnerData extends Amount {
  parent: number;
  name: string;
  member: string;
  source: string;
  /** Of the line that allocated, if the blocks have no type. */
  caller: string;
  isShared: boolean;
  childCount: number;
  childBytes: number;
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
