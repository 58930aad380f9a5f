// The frames of a flame graph. Children are found on demand, so only what is visible costs time.
import type { CallTree, FrameKind } from "./call-tree";
import type { Column } from "./sites";

/** By site. `before` is there if the graph shows a difference. */
export interface Weights {
  width: Column;
  value: Column;
  before: Column | null;
}

export interface Frame {
  name: number;
  place: number;
  kind: FrameKind;
  width: number;
  value: number;
  before: number;
  parent: Frame | null;
  /** Widest first. */
  children(): Frame[];
}

function widestFirst(find: () => Frame[]): () => Frame[] {
  let found: Frame[] | undefined;
  return () => {
    found ??= find().sort((a, b) => b.width - a.width || a.name - b.name);
    return found;
  };
}

export function topDown(tree: CallTree, weights: Weights): Frame {
  const width = tree.totals(weights.width);
  const value = tree.totals(weights.value);
  const before = weights.before ? tree.totals(weights.before) : value;
  const frameOf = (node: number, parent: Frame | null): Frame => {
    const frame: Frame = {
      name: tree.name[node],
      place: tree.place[node],
      kind: tree.kind[node],
      width: width[node],
      value: value[node],
      before: before[node],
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

export function bottomUp(tree: CallTree, weights: Weights): Frame {
  const width = tree.ownSums(weights.width);
  const value = tree.ownSums(weights.value);
  const before = weights.before ? tree.ownSums(weights.before) : value;

  // Each leaf walks towards the root, and `next` is where it will step.
  const frameOf = (node: number, parent: Frame | null, leaves: number[], next: number[]): Frame => {
    const total = (column: Column) => leaves.reduce((sum, leaf) => sum + column[leaf], 0);
    const frame: Frame = {
      name: tree.name[node],
      place: tree.place[node],
      kind: tree.kind[node],
      width: total(width),
      value: total(value),
      before: total(before),
      parent,
      children: widestFirst(() => {
        const byName = new Map<number, { node: number; leaves: number[]; next: number[] }>();
        for (const [index, step] of next.entries()) {
          if (step === 0) continue;
          const group = byName.get(tree.name[step]) ?? { node: step, leaves: [], next: [] };
          if (group.leaves.push(leaves[index]) === 1) byName.set(tree.name[step], group);
          group.next.push(tree.parent[step]);
        }
        return [...byName.values()]
          .map((group) => frameOf(group.node, frame, group.leaves, group.next))
          .filter((child) => child.width > 0);
      }),
    };
    return frame;
  };
  const leaves = [...width.keys()].filter((node) => width[node] + value[node] + before[node] > 0);
  return frameOf(0, null, leaves, leaves);
}

/** From the root to the frame. */
export function lineageOf(frame: Frame): Frame[] {
  const frames = [];
  for (let next: Frame | null = frame; next; next = next.parent) frames.push(next);
  return frames.reverse();
}

export const pathOf = (frame: Frame) =>
  lineageOf(frame)
    .slice(1)
    .map(({ name }) => name)
    .join(".");

/** As far as the path leads. */
export function follow(root: Frame, path: string): Frame {
  let frame = root;
  for (const name of path.split(".")) {
    const child = frame.children().find((candidate) => String(candidate.name) === name);
    if (!child) break;
    frame = child;
  }
  return frame;
}

export interface Box {
  frame: Frame;
  row: number;
  x: number;
  width: number;
  /** It leads to the focus, and is not drawn to scale. */
  isAbove: boolean;
  /** The children that are too narrow to draw, together. */
  crowd?: { x: number; width: number; count: number };
}

const MOST_ROWS_ABOVE = 6;
/** Browsers limit the height of a canvas. Zooming shows what lies deeper. */
export const MOST_ROWS = 200;
const LEAST_PIXELS = 1.5;
const LEAST_CROWD_PIXELS = 6;

/** Row by row, each from the left. */
export function layOut(focus: Frame, pixels: number): Box[] {
  const lineage = lineageOf(focus);
  lineage.splice(1, Math.max(0, lineage.length - 1 - MOST_ROWS_ABOVE));
  const boxes = lineage.map(
    (frame, row): Box => ({ frame, row, x: 0, width: pixels, isAbove: frame !== focus }),
  );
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
