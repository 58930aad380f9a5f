// The frames of a flame graph. Children are found on demand, so only what is visible costs time.
import type { CallTree, FrameKind } from "./call-tree";
import type { FrameKey } from "./code";
import type { Search } from "./scope";
import { type Column, type Mask, masked, sum } from "./sites";

/** By site. `before` is there if the graph shows a difference. */
export interface Weights {
  width: Column;
  value: Column;
  before: Column | null;
}

export interface Frame {
  key: FrameKey;
  kind: FrameKind;
  width: number;
  value: number;
  before: number;
  /** The width for which the search finds one of its lines, or a frame that is folded into it. */
  foundWidth: number;
  parent: Frame | null;
  /** Widest first. */
  children(): Frame[];
}

function widestFirst(find: () => Frame[]): () => Frame[] {
  let found: Frame[] | undefined;
  return () => {
    found ??= find().sort((a, b) => b.width - a.width || a.key - b.key);
    return found;
  };
}

/** By site, for those that are drawn. */
function foundNodes(tree: CallTree, { width }: Weights, search: Search | null) {
  const found = new Map<number, number[]>();
  search?.sites.forEach((isFound, site) => {
    if (isFound && width[site] > 0) found.set(site, tree.nodesFoundIn(site, search.matches));
  });
  return found;
}

export function topDown(tree: CallTree, weights: Weights, search: Search | null): Frame {
  const width = tree.totals(weights.width);
  const value = weights.value === weights.width ? width : tree.totals(weights.value);
  const before = weights.before ? tree.totals(weights.before) : value;
  const found = new Map<number, number>();
  for (const [site, nodes] of foundNodes(tree, weights, search)) {
    for (const node of new Set(nodes))
      found.set(node, (found.get(node) ?? 0) + weights.width[site]);
  }
  const frameOf = (node: number, parent: Frame | null): Frame => {
    const frame: Frame = {
      key: tree.key[node],
      kind: tree.kind[node],
      width: width[node],
      value: value[node],
      before: before[node],
      foundWidth: found.get(node) ?? 0,
      parent,
      children: widestFirst(() => {
        const children = [];
        for (let child = tree.firstChild[node]; child !== 0; child = tree.nextSibling[child]) {
          if (width[child] > 0) children.push(frameOf(child, frame));
        }
        return children;
      }),
    };
    return frame;
  };
  return frameOf(0, null);
}

export function bottomUp(tree: CallTree, weights: Weights, search: Search | null): Frame {
  const { width, value } = weights;
  const before = weights.before ?? value;
  const found = foundNodes(tree, weights, search);

  // Each site walks from its leaf towards the root, and `nodes` is where it has got to.
  const frameOf = (parent: Frame | null, sites: number[], nodes: number[]): Frame => {
    const total = (column: Column) => sites.reduce((sum, site) => sum + column[site], 0);
    const frame: Frame = {
      key: tree.key[nodes[0] ?? 0],
      kind: tree.kind[nodes[0] ?? 0],
      width: total(width),
      value: total(value),
      before: total(before),
      foundWidth: sites.reduce(
        (sum, site, at) => sum + (found.get(site)?.includes(nodes[at]) ? width[site] : 0),
        0,
      ),
      parent,
      children: widestFirst(() => {
        const byKey = new Map<FrameKey, { sites: number[]; nodes: number[] }>();
        for (const [index, site] of sites.entries()) {
          const next = parent ? tree.parent[nodes[index]] : tree.leafOfSite[site];
          if (next === 0) continue;
          const group = byKey.get(tree.key[next]) ?? { sites: [], nodes: [] };
          if (group.sites.push(site) === 1) byKey.set(tree.key[next], group);
          group.nodes.push(next);
        }
        return [...byKey.values()]
          .map((group) => frameOf(frame, group.sites, group.nodes))
          .filter((child) => child.width > 0);
      }),
    };
    return frame;
  };
  const sites = [...tree.leafOfSite.keys()].filter(
    (site) => width[site] !== 0 || value[site] !== 0 || before[site] !== 0,
  );
  return frameOf(
    null,
    sites,
    sites.map(() => 0),
  );
}

/** From the root to the frame. */
export function lineageOf(frame: Frame): Frame[] {
  const frames = [];
  for (let next: Frame | null = frame; next; next = next.parent) frames.push(next);
  return frames.reverse();
}

/** The URL's `path` that leads to a frame. */
export const pathTo = (frame: Frame) =>
  lineageOf(frame)
    .slice(1)
    .map(({ key }) => key)
    .join(".");

/** Undefined if the frame at its end has no width. */
export const follow = (root: Frame, path: FrameKey[]) =>
  path.reduce<Frame | undefined>(
    (frame, key) => frame?.children().find((child) => child.key === key),
    root,
  );

export interface Box {
  frame: Frame;
  row: number;
  x: number;
  width: number;
  /** It leads to the focus, and is not drawn to scale. */
  isAbove: boolean;
  /** It stands for so many frames above the focus, of which its own is the last. */
  elided?: number;
  /** The children that are too narrow to draw, together. */
  crowd?: { x: number; width: number; count: number };
}

const MOST_ROWS_ABOVE = 7;
/** Browsers limit the height of a canvas. Zooming shows what lies deeper. */
export const MOST_ROWS = 200;
const LEAST_PIXELS = 1.5;
const LEAST_CROWD_PIXELS = 6;

/** Row by row, each from the left. */
export function layOut(focus: Frame, pixels: number): Box[] {
  const lineage = lineageOf(focus);
  const surplus = lineage.splice(1, Math.max(0, lineage.length - 1 - MOST_ROWS_ABOVE)).length;
  const boxes = lineage.map(
    (frame, row): Box => ({ frame, row, x: 0, width: pixels, isAbove: frame !== focus }),
  );
  if (surplus > 0) boxes[1].elided = surplus + 1;
  for (let index = boxes.length - 1; index < boxes.length; index++) {
    let { frame, row, x } = boxes[index];
    if (row + 1 === MOST_ROWS) break;
    const crowd = { width: 0, count: 0 };
    for (const child of frame.children()) {
      const width = (child.width / focus.width) * pixels;
      if (width < LEAST_PIXELS) {
        crowd.width += width;
        crowd.count++;
      } else {
        boxes.push({ frame: child, row: row + 1, x, width, isAbove: false });
        x += width;
      }
    }
    if (crowd.width >= LEAST_CROWD_PIXELS) boxes[index].crowd = { x, ...crowd };
  }
  return boxes;
}

/** The weights of a difference, as wide as the change or as the larger side. */
export function differenceOf(before: Column, value: Column, widths: "change" | "size"): Weights {
  const width = Float64Array.from(value, (now, site) =>
    widths === "change" ? Math.abs(now - before[site]) : Math.max(now, before[site]),
  );
  return { width, value, before };
}

/** Over some sites: their value or, in a difference, their change. */
export function totalOf({ value, before }: Weights, sites: Mask): number {
  return sum(masked(value, sites)) - (before ? sum(masked(before, sites)) : 0);
}
