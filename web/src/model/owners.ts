// The rows of the tree of owners, some of which are open.
import type { OwnerData } from "../data";
import { sum } from "./sites";

export interface OwnerRow {
  owner: number;
  depth: number;
  /** It stands for those children of `owner` that the page does not have. */
  rest?: { count: number; bytes: number };
}

/** For each owner, those of its children that the page has, the largest first. */
export function childrenOf(owners: OwnerData[]): number[][] {
  const children = owners.map((): number[] => []);
  for (let owner = 1; owner < owners.length; owner++) children[owners[owner].parent].push(owner);
  return children;
}

/** The owners that start out open: the large ones, as far as they fill a screen or two. */
export function firstOpen(owners: OwnerData[], children: number[][]): Set<number> {
  const open = new Set([0]);
  let rows = 0;
  // Owners come by falling size.
  for (const [owner, { parent, bytes }] of owners.entries()) {
    if (bytes < owners[0].bytes / 20 || rows > 25) break;
    if (!open.has(parent) || owner === 0) continue;
    open.add(owner);
    rows += children[owner].length;
  }
  return open;
}

export function ownerRows(owners: OwnerData[], children: number[][], open: Set<number>) {
  const rows: OwnerRow[] = [];
  const left: OwnerRow[] = [{ owner: 0, depth: -1 }];
  for (let row = left.pop(); row; row = left.pop()) {
    if (row.depth >= 0) rows.push(row);
    const { owner } = row;
    if (row.rest || !open.has(owner)) continue;
    const depth = row.depth + 1;
    const count = owners[owner].childCount - children[owner].length;
    const bytes =
      owners[owner].childBytes - sum(children[owner].map((child) => owners[child].bytes));
    if (count > 0) left.push({ owner, depth, rest: { count, bytes } });
    for (const child of children[owner].toReversed()) left.push({ owner: child, depth });
  }
  return rows;
}
