// Numbers as text, exactly as src/view/text/units.cpp writes them.
import type { ReportData, TimeUnit } from "./data";

const grouped = new Intl.NumberFormat("en-US");

function threeDigits(value: number): string {
  const decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  // C++ rounds an exact tie to the even digit, and toFixed rounds it up.
  const scale = 10 ** decimals;
  const roundsDown = Number.isInteger(value * 8) && (value * scale) % 2 === 0.5;
  return (roundsDown ? value - 0.5 / scale : value).toFixed(decimals);
}

function inBinaryUnits(bytes: number, digits: (value: number) => string, next: number): string {
  if (bytes < 1024) return `${bytes} B`;
  let value = bytes / 1024;
  let power = 0;
  for (; value >= next; power++) value /= 1024;
  return `${digits(value)} ${"KMGTPE"[power]}iB`;
}

export const formatBytes = (bytes: number) => inBinaryUnits(bytes, threeDigits, 1023.5);

export function formatCount(count: number, noun?: string): string {
  const digits = grouped.format(count);
  if (!noun) return digits;
  return `${digits} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

export function formatDuration(microseconds: number): string {
  const seconds = Math.floor(microseconds / 1e6);
  const padded = (value: number) => String(Math.floor(value) % 60).padStart(2, "0");
  if (seconds === 0) return `${Math.floor(microseconds / 1000)} ms`;
  if (seconds < 100) return `${threeDigits(microseconds / 1e6)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${padded(seconds)} s`;
  return `${Math.floor(seconds / 3600)} h ${padded(seconds / 60)} min`;
}

export function formatLifetime(nanoseconds: number): string {
  let value = nanoseconds;
  for (const unit of ["ns", "µs", "ms", "s"]) {
    if (value < 999.5) return `${Number(value.toFixed(value < 9.95 ? 1 : 0))} ${unit}`;
    value /= 1000;
  }
  return formatDuration(nanoseconds / 1000);
}

export function formatShare(part: number, whole: number): string {
  if (part === 0) return "0%";
  if (part >= whole) return "100%";
  const percent = (100 * part) / whole;
  return percent < 1 ? "<1%" : `${Math.min(Math.round(percent), 99)}%`;
}

export const formatPercent = (part: number, whole: number) =>
  `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(2)}%`;

export function formatTicks(ticks: number, unit: TimeUnit): string {
  if (unit === "time") return formatDuration(ticks);
  if (unit === "bytes") return `${formatBytes(ticks)} allocated and freed`;
  return formatCount(ticks, "instruction");
}

/** A round number on an axis, with no more digits than it has. */
export function formatAxisLabel(ticks: number, unit: TimeUnit): string {
  const trimmed = (value: number) => String(Number(value.toPrecision(6)));
  if (ticks === 0) return "0";
  if (unit === "bytes") return inBinaryUnits(ticks, trimmed, 1024);
  if (unit === "time")
    return ticks < 1e6 ? `${trimmed(ticks / 1e3)} ms` : `${trimmed(ticks / 1e6)} s`;
  const power = Math.floor(Math.log10(ticks) / 3);
  return `${trimmed(ticks / 1000 ** power)} ${" kMGTPE"[power]}`.trim();
}

/** "6,768,436 bytes", "−12 bytes". */
export const formatExactBytes = (bytes: number) =>
  (bytes < 0 ? "−" : "") + formatCount(Math.abs(bytes), "byte");

export const capitalized = (text: string) => text[0].toUpperCase() + text.slice(1);

export type AmountUnit = "bytes" | "count";

/** The words for one profile's amounts. */
export class Wording {
  readonly heap: string;
  readonly block: string;
  readonly allocation: string;
  private readonly estimate: string;

  constructor({ subject }: ReportData, isEstimated: boolean) {
    this.heap = subject === "pages" ? "mapped" : "heap";
    this.block = { heap: "block", pages: "mapping", java: "object" }[subject];
    this.allocation = subject === "pages" ? "mapping" : "allocation";
    this.estimate = isEstimated ? "~" : "";
  }

  amount(value: number, unit: AmountUnit = "bytes", noun?: string): string {
    return this.estimate + (unit === "bytes" ? formatBytes(value) : formatCount(value, noun));
  }

  change(value: number, unit: AmountUnit = "bytes", noun?: string): string {
    return (value > 0 ? "+" : value < 0 ? "−" : "") + this.amount(Math.abs(value), unit, noun);
  }
}
