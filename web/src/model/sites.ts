import type { SitesData } from "../data";
import type { Matches } from "./code";

/** A number for each site, or for each of something else. */
export type Column = ArrayLike<number>;

export function sum(column: Column): number {
  let total = 0;
  for (let index = 0; index < column.length; index++) total += column[index];
  return total;
}

export const largest = (numbers: number[]) => numbers.reduce((a, b) => Math.max(a, b), 0);

/** Adds up the values that have the same key. */
export function sumBy(keys: Column, keyCount: number, values: Column): Float64Array {
  const sums = new Float64Array(keyCount);
  for (let index = 0; index < keys.length; index++) sums[keys[index]] += values[index];
  return sums;
}

/** The rows of a site's stack, innermost first. */
export function rowsOf({ stack, stacks }: SitesData, site: number): number[] {
  const rows = [];
  for (let row = stack[site]; row !== 0; row -= stacks.callerDistance[row]) rows.push(row);
  return rows;
}

/** The places of a site's stack, innermost first. */
export const traceOf = (sites: SitesData, site: number) =>
  rowsOf(sites, site).map((row) => sites.stacks.place[row]);

/** 1 for each site that is kept. Null keeps all. */
export type Mask = Uint8Array | null;

export const masked = (column: Column, mask: Mask): Column =>
  mask ? Float64Array.from(mask, (isKept, site) => (isKept ? column[site] : 0)) : column;

export const bothMasks = (first: Mask, second: Mask): Mask =>
  first && second ? first.map((isKept, site) => isKept & second[site]) : (first ?? second);

/** 1 for each site whose type matches, or any place in its stack. */
export function matchingSites(sites: SitesData, matches: Matches): Uint8Array {
  const { callerDistance, place } = sites.stacks;
  const found = new Uint8Array(place.length);
  for (let row = 1; row < place.length; row++) {
    found[row] = matches.places[place[row]] ? 1 : found[row - callerDistance[row]];
  }
  return Uint8Array.from(sites.stack, (row, site) =>
    matches.types[sites.type[site]] ? 1 : found[row],
  );
}

export type Grouping = "site" | "line" | "type";

/** Sites that are taken together: one alone, those blamed on a place, or those of a type. */
export interface Groups {
  grouping: Grouping;
  keys: number[];
  keyCount: number;
}

export function groupsOf(sites: SitesData, grouping: Grouping): Groups {
  const keys =
    grouping === "site"
      ? sites.stack.map((_, site) => site)
      : grouping === "line"
        ? sites.blamed
        : sites.type;
  return { grouping, keys, keyCount: largest(keys) + 1 };
}

export function membersOf({ keys }: Groups, key: number, mask: Mask): number[] {
  const members = [];
  for (let site = 0; site < keys.length; site++) {
    if (keys[site] === key && (!mask || mask[site])) members.push(site);
  }
  return members;
}

export interface Share {
  key: number;
  value: number;
}

/** The members' values by key, the largest first whatever its sign, without key 0. */
export function sharesOf(members: number[], keyOf: (member: number) => number, values: Column) {
  const sums = new Map<number, number>();
  for (const member of members) {
    const key = keyOf(member);
    if (key !== 0) sums.set(key, (sums.get(key) ?? 0) + values[member]);
  }
  return Array.from(sums, ([key, value]): Share => ({ key, value }))
    .filter(({ value }) => value !== 0)
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
}
