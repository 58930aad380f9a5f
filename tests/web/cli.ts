// Runs cairn and the programs that it profiles, in a folder that is removed at the end.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const CAIRN = process.env.CAIRN ?? "cairn";
export const SOURCE = process.env.CAIRN_SOURCE ?? "";
export const programPath = (name: string) => join(SOURCE, "tests/web/programs", name);

const scratch = mkdtempSync(join(tmpdir(), "cairn-web-"));
process.chdir(scratch);
process.on("exit", () => rmSync(scratch, { recursive: true }));
delete process.env.DEBUGINFOD_URLS;
process.env.PATH = `${dirname(CAIRN)}:${process.env.PATH}`;

const outputs = new Map<string, string>();

/** Returns its output, and throws if it fails. A command runs once, however many tests need it. */
export function run(program: string, ...words: string[]): string {
  const key = JSON.stringify([program, words]);
  const output =
    outputs.get(key) ??
    execFileSync(program, words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 30 });
  outputs.set(key, output);
  return output;
}

/** The JSON of a command line that the page offers, as a shell runs it. */
export const jsonOf = <Json = Sites>(line: string): Json =>
  JSON.parse(run("sh", "-c", line.endsWith(" --json") ? line : `${line} --json`));

export const cairn = (...words: string[]) => run(CAIRN, ...words);

export const tryCairn = (words: string[], variables: Record<string, string> = {}) =>
  spawnSync(CAIRN, words, { encoding: "utf8", env: { ...process.env, ...variables } });

export function mayTrace(): boolean {
  const yama = "/proc/sys/kernel/yama/ptrace_scope";
  return process.getuid?.() === 0 || !existsSync(yama) || Number(readFileSync(yama, "utf8")) === 0;
}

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

export function phases(): string {
  run("cc", "-g", "-o", "phases", programPath("phases.c"));
  return "./phases";
}

export function treeProfile(): string {
  cairn("run", "-o", "tree.cairn", "sh", "-c", `${shop()} & ls / >/dev/null; ${phases()}; wait`);
  return "tree.cairn";
}

export function massifProfile(): string {
  run("valgrind", "--tool=massif", "--detailed-freq=3", "--massif-out-file=massif.out", shop());
  return "massif.out";
}

export function javaProfile(name = "java.cairn", ...options: string[]): string {
  run("javac", "-d", ".", programPath("Library.java"));
  cairn("run", "--jvm", ...options, "-o", name, "--", "java", "-cp", ".", "Library");
  return name;
}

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
  delta_bytes?: number;
  delta_objects?: number;
}

export interface Sites extends SiteAmounts {
  sites: (SiteAmounts & { type: string | null; trace: Place[] })[];
}

export const summaryOf = (...words: string[]): Summary =>
  JSON.parse(cairn("summary", "--json", ...words));
export const sitesOf = (...words: string[]): Sites =>
  JSON.parse(cairn("sites", "--json", "--cutoff=0", ...words));
