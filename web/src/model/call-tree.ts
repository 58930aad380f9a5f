import type { CodeData, SitesData } from "../data";
import { IRRELEVANT, leadingRelevance, NOWHERE, PRUNED } from "./code";
import { type Column, type Share, sharesOf, sumBy } from "./sites";

/** Where none of the code is the user's own, the most relevant passes for that. */
export type FrameKind = "root" | "own" | "library" | "type" | "unknown";

/** Where a walk from the outermost frame has got to, if library frames are folded. */
interface Folding {
  /** The relevance of the place that would be blamed so far. */
  level: number;
  isInside: boolean;
  isShown: boolean;
}

const OUTSIDE: Folding = { level: IRRELEVANT, isInside: false, isShown: false };

/** Of a run of frames that say less than their caller does, only the one that it called is shown. */
function afterCall(folding: Folding, code: CodeData, place: number): Folding {
  const relevance = code.places.relevance[place];
  if (place === PRUNED) return { ...folding, isShown: true };
  if (relevance === IRRELEVANT) return { ...folding, isShown: false };
  if (relevance >= folding.level) return { level: relevance, isInside: false, isShown: true };
  return { level: folding.level, isInside: true, isShown: !folding.isInside };
}

/** For each place of a trace, innermost first, whether it stays when library frames are folded. */
export function unfoldedPlaces(code: CodeData, trace: number[]): boolean[] {
  let folding = OUTSIDE;
  const shown = [];
  for (const place of trace.toReversed()) {
    folding = afterCall(folding, code, place);
    shown.push(folding.isShown);
  }
  return shown.reverse();
}

/** The stacks of some sites by function, with each type as a last frame. Node 0 is the root. */
export class CallTree {
  readonly parent = [0];
  readonly name = [0];
  /** One of the places that the node stands for. */
  readonly place = [NOWHERE];
  readonly kind: FrameKind[] = ["root"];
  readonly firstChild = [0];
  readonly nextSibling = [0];
  readonly leafOfSite: number[];

  constructor(code: CodeData, sites: SitesData, isFolded: boolean) {
    const nodes = new Map<number, number>();
    const childOf = (parent: number, name: number, place: number, kind: FrameKind) => {
      // Most nodes have one child, which is quicker to find without the map.
      const first = this.firstChild[parent];
      if (first === 0) return this.add(parent, name, place, kind);
      if (this.name[first] === name) return first;
      const keyOf = (child: number) => parent * code.names.whole.length + child;
      const known = nodes.get(keyOf(name));
      if (known !== undefined) return known;
      nodes.set(keyOf(this.name[first]), first);
      return this.add(parent, name, place, kind);
    };

    const { callerDistance, place: places } = sites.stacks;
    const nodeOfStack = new Int32Array(places.length);
    const foldings = [OUTSIDE];
    const leading = leadingRelevance(code, sites);
    for (let row = 1; row < places.length; row++) {
      const place = places[row];
      const caller = row - callerDistance[row];
      if (isFolded) foldings.push(afterCall(foldings[caller], code, place));
      const kind =
        place === PRUNED ? "unknown" : code.places.relevance[place] === leading ? "own" : "library";
      nodeOfStack[row] =
        isFolded && !foldings[row].isShown
          ? nodeOfStack[caller]
          : childOf(nodeOfStack[caller], code.places.name[place], place, kind);
    }

    this.leafOfSite = sites.stack.map((row, site) => {
      // A stack may be empty, or folded away entirely.
      const place = sites.blamed[site];
      const kind = place === NOWHERE ? "unknown" : "library";
      const node = nodeOfStack[row] || childOf(0, code.places.name[place], place, kind);
      return sites.type[site] === 0 ? node : childOf(node, sites.type[site], NOWHERE, "type");
    });
  }

  private add(parent: number, name: number, place: number, kind: FrameKind): number {
    const node = this.parent.push(parent) - 1;
    this.name.push(name);
    this.place.push(place);
    this.kind.push(kind);
    this.firstChild.push(0);
    this.nextSibling.push(this.firstChild[parent]);
    this.firstChild[parent] = node;
    return node;
  }

  /** For each node, the sum over the sites that end in it. */
  ownSums(bySite: Column): Float64Array {
    return sumBy(this.leafOfSite, this.parent.length, bySite);
  }

  /** For each node, the sum over the sites that pass through it. */
  totals(bySite: Column): Float64Array {
    const totals = this.ownSums(bySite);
    for (let node = totals.length - 1; node > 0; node--) totals[this.parent[node]] += totals[node];
    return totals;
  }

  /** Who calls a function and what it calls, by name. A recursion counts once. */
  neighboursOf(
    name: number,
    bySite: Column,
  ): { total: number; callers: Share[]; callees: Share[] } {
    const own = this.ownSums(bySite);
    const callerName = new Int32Array(own.length);
    const calleeName = new Int32Array(own.length);
    const isWithin = new Uint8Array(own.length);
    const within = [];
    let total = 0;
    for (let node = 1; node < own.length; node++) {
      const parent = this.parent[node];
      const isIt = this.name[node] === name;
      if (!isIt && !isWithin[parent]) continue;
      isWithin[node] = 1;
      within.push(node);
      total += own[node];
      callerName[node] = isWithin[parent] ? callerName[parent] : this.name[parent];
      if (!isIt && this.kind[node] !== "type") {
        calleeName[node] = calleeName[parent] || this.name[node];
      } else if (!isIt) {
        calleeName[node] = calleeName[parent];
      }
    }
    return {
      total,
      callers: sharesOf(within, (node) => callerName[node], own),
      callees: sharesOf(within, (node) => calleeName[node], own),
    };
  }
}

const trees = {
  folded: new WeakMap<SitesData, CallTree>(),
  shown: new WeakMap<SitesData, CallTree>(),
};

export function callTreeOf(code: CodeData, sites: SitesData, libraries: "folded" | "shown") {
  const tree = trees[libraries].get(sites) ?? new CallTree(code, sites, libraries === "folded");
  trees[libraries].set(sites, tree);
  return tree;
}
