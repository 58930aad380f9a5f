// Runs cairn and the programs that it profiles, in a folder that is removed at the end.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const CAIRN = process.env.CAIRN ?? "cairn";
export const SOURCE = process.env.CAIRN_SOURCE ?? "";
export const programPath = (name: string) => join(SOURCE, "tests/web/programs", name);

const scratch = mkdtempSync(join(tmpdir(), "cairn-web-"));
process.chdir(scratch);
process.on("exit", () => rmSync(scratch, { recursive: true }));
delete process.env.DEBUGINFOD_URLS;

/** Returns its output. Throws if it fails. */
export const run = (program: string, ...words: string[]) =>
  execFileSync(program, words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 30 });

export const cairn = (...words: string[]) => run(CAIRN, ...words);

export const tryCairn = (words: string[], variables: Record<string, string> = {}) =>
  spawnSync(CAIRN, words, { encoding: "utf8", env: { ...process.env, ...variables } });

export function once<Value>(make: () => Value): () => Value {
  let made: Value | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

export function buildShop(name: string, ...flags: string[]): string {
  run("c++", "-O1", "-g", `-I${SOURCE}/include`, ...flags, "-o", name, programPath("shop.cpp"));
  return `./${name}`;
}

export const shop = once(() => buildShop("shop"));

export const shopProfile = once(() => {
  cairn("run", "-o", "shop.cairn", shop());
  return "shop.cairn";
});

export interface Place {
  function: string;
  file: string | null;
  line: number | null;
}

export interface ProcessSummary {
  process: number;
  command: string[];
  peak_bytes: number;
  peak_time: { instructions: number | null };
  peak_total_bytes: number;
  allocations: number | null;
  allocated_bytes: number | null;
  short_lived_allocations: number | null;
  live_bytes_at_exit: number | null;
  live_blocks_at_exit: number | null;
}

export interface Summary extends ProcessSummary {
  warnings: string[];
  hints: string[];
  resident: { bytes: number } | null;
  holders_heap_bytes: number;
  holders: (Place & { bytes: number; blocks: number | null; trace: Place[] })[];
  types: { type: string | null; bytes: number }[];
  processes: ProcessSummary[];
  combined: { peak_bytes: number } | null;
}

export interface SiteAmounts {
  live_bytes: number;
  live_objects: number;
  allocated_bytes: number;
  allocated_objects: number;
}

export interface Sites extends SiteAmounts {
  sites: (SiteAmounts & { type: string | null; trace: Place[] })[];
}

export const summaryOf = (...words: string[]): Summary =>
  JSON.parse(cairn("summary", "--json", ...words));
export const sitesOf = (...words: string[]): Sites =>
  JSON.parse(cairn("sites", "--json", "--cutoff=0", ...words));
