import type { CodeData, SitesData } from "../data";
import {
  type FrameKey,
  functionsOf,
  leadingRelevance,
  type Matches,
  NOWHERE,
  PRUNED,
} from "./code";
import { shownRows } from "./folding";
import { type Column, rowsOf, sumBy } from "./sites";

/** Where none of the code is the user's own, the most relevant passes for that. */
export type FrameKind = "root" | "own" | "library" | "type" | "unknown";

/** The stacks of some sites by function, with each type as a last frame. Node 0 is the root. */
export class CallTree {
  readonly parent = [0];
  readonly key: FrameKey[] = [NOWHERE];
  readonly kind: FrameKind[] = ["root"];
  readonly firstChild = [0];
  readonly nextSibling = [0];
  readonly leafOfSite: number[];
  /** A folded row has the node of the frame that it is folded into. */
  private readonly nodeOfRow: Int32Array;

  constructor(
    code: CodeData,
    private readonly sites: SitesData,
    isFolded: boolean,
  ) {
    const nodes = new Map<number, number>();
    const keyCount = code.places.name.length + code.names.whole.length;
    const childOf = (parent: number, key: FrameKey, kind: FrameKind) => {
      // Most nodes have one child, which is quicker to find without the map.
      const first = this.firstChild[parent];
      if (first === 0) return this.add(parent, key, kind);
      if (this.key[first] === key) return first;
      const known = nodes.get(parent * keyCount + key);
      if (known !== undefined) return known;
      nodes.set(parent * keyCount + this.key[first], first);
      return this.add(parent, key, kind);
    };

    const { callerDistance, place: places } = sites.stacks;
    const functions = functionsOf(code);
    const isShown = shownRows(code, sites.stacks, isFolded);
    const leading = leadingRelevance(code, sites);
    this.nodeOfRow = new Int32Array(places.length);
    for (let row = 1; row < places.length; row++) {
      const place = places[row];
      const caller = this.nodeOfRow[row - callerDistance[row]];
      const kind =
        place === PRUNED ? "unknown" : code.places.relevance[place] === leading ? "own" : "library";
      this.nodeOfRow[row] = isShown[row] ? childOf(caller, functions[place], kind) : caller;
    }

    this.leafOfSite = sites.stack.map((row, site) => {
      // A stack may be empty, or folded away entirely.
      const place = sites.blamed[site];
      const kind = place === NOWHERE ? "unknown" : "library";
      const node = this.nodeOfRow[row] || childOf(0, functions[place], kind);
      return sites.type[site] === 0 ? node : childOf(node, -sites.type[site], "type");
    });
  }

  private add(parent: number, key: FrameKey, kind: FrameKind): number {
    const node = this.parent.push(parent) - 1;
    this.key.push(key);
    this.kind.push(kind);
    this.firstChild.push(0);
    this.nextSibling.push(this.firstChild[parent]);
    this.firstChild[parent] = node;
    return node;
  }

  /** For each node, the sum over the sites that pass through it. */
  totals(bySite: Column): Float64Array {
    const totals = sumBy(this.leafOfSite, this.parent.length, bySite);
    for (let node = totals.length - 1; node > 0; node--) totals[this.parent[node]] += totals[node];
    return totals;
  }

  /** The nodes of a site in which a search finds something, shown or folded. */
  nodesFoundIn(site: number, matches: Matches): number[] {
    const { stacks, stack, type } = this.sites;
    const leaf = this.leafOfSite[site];
    const innermost = type[site] === 0 ? leaf : this.parent[leaf];
    const nodes = rowsOf(this.sites, site)
      .filter((row) => matches.places[stacks.place[row]])
      .map((row) => (this.nodeOfRow[stack[site]] === 0 ? innermost : this.nodeOfRow[row]));
    return matches.types[type[site]] ? [...nodes, leaf] : nodes;
  }

  /** 1 for each site whose frames start with these, from the root or from the leaf. */
  sitesOnPath(path: FrameKey[], isBottomUp: boolean): Uint8Array {
    if (isBottomUp) {
      return Uint8Array.from(this.leafOfSite, (leaf) => {
        let node = leaf;
        for (const key of path) {
          if (node === 0 || this.key[node] !== key) return 0;
          node = this.parent[node];
        }
        return 1;
      });
    }
    // How many of the path's frames lead to each node; -1 if it has left the path.
    const steps = new Int32Array(this.parent.length);
    for (let node = 1; node < steps.length; node++) {
      const before = steps[this.parent[node]];
      const isSettled = before === -1 || before === path.length;
      steps[node] = isSettled ? before : this.key[node] === path[before] ? before + 1 : -1;
    }
    return Uint8Array.from(this.leafOfSite, (leaf) => Number(steps[leaf] === path.length));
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
