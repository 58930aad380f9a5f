// Compares every figure of a view with the JSON of the command that the view offers.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { formatPercent, formatShare } from "../../web/src/format";
import { jsonOf, type Place, type SiteAmounts, type Sites, type Summary } from "./cli";

type Site = Sites["sites"][number];

/** What an element shows. */
interface Shown {
  text: string;
  figures: number[];
  names: string[];
  /** Its first place's file, and perhaps line, as text. */
  source: string;
}

/** Reads a whole view in one call, since each call to a browser is slow. */
export function readView(page: Page) {
  return page.evaluate(() => {
    const all = (selector: string, root: ParentNode = document) => [
      ...root.querySelectorAll<HTMLElement>(selector),
    ];
    const read = (element: Element): Shown => ({
      text: element.textContent ?? "",
      figures: all("data", element).map((data) => Number(data.getAttribute("value"))),
      names: all(".name", element).map((name) => name.title),
      source: element.querySelector(".source")?.textContent ?? "",
    });
    const byAttribute = (name: string, selector: string, root?: ParentNode) =>
      Object.fromEntries(all(selector, root).map((one) => [one.getAttribute(name), read(one)]));
    const list = (label: string) =>
      all(`.detail ul[aria-label^="${label}"] li:has(data)`).map(read);
    return {
      commands: Object.fromEntries(
        all(".command").map((one) => [one.dataset.for, one.querySelector("code")?.textContent]),
      ) as Record<string, string>,
      heading: all('[aria-label="Holders"] h2').map(read)[0],
      total: all('.total, [role="status"]').map(read)[0],
      tiles: byAttribute("aria-label", ".tile") as Record<string, Shown>,
      legend: all(".timeline > .legend li:has(.name)").map(read),
      rows: all("tbody tr").map(
        (row) => byAttribute("data-column", "td", row) as Record<string, Shown>,
      ),
      selected: all("tbody tr").findIndex((row) => row.ariaCurrent === "true"),
      footer: all("tfoot").map(read)[0],
      panel: {
        amounts: byAttribute("data-amount", "[data-amount]") as Record<string, Shown>,
        places: list("Places"),
        types: list("Types"),
        chosen: all('.stack [aria-pressed="true"]').map(read)[0],
        through: all('[aria-label="Neighbours"] h3').map(read)[0],
        callers: list("Callers"),
        callees: list("Callees"),
      },
    };
  });
}

export type View = Awaited<ReturnType<typeof readView>>;

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const largestFirst = (values: number[]) => values.map(Math.abs).sort((a, b) => b - a);

/** Over a range, live amounts are changes. */
function amountOf(amounts: SiteAmounts, measure: string): number {
  const isRange = amounts.delta_bytes !== undefined;
  const value = {
    live: amounts.delta_bytes ?? amounts.live_bytes,
    blocks: isRange ? amounts.delta_objects : amounts.live_objects,
    allocated: amounts.allocated_bytes,
    allocations: amounts.allocated_objects,
  }[measure];
  return value ?? 0;
}

function measureOf(command: string): string {
  const order = / --sort=(\w+)/.exec(command)?.[1] ?? "live";
  return { objects: "blocks", count: "allocations" }[order] ?? order;
}

const fileOf = ({ file }: Place) => file?.split("/").at(-1);

/** Whether a row by line or by type is of this site. */
function isNamed({ trace: [place], type }: Site, { names, source }: Shown): boolean {
  if (!place) return type === null || type === names[0];
  return place.function === names[0] && (!place.line || source.endsWith(`:${place.line}`));
}

/**
 * Finds a row among the command's sites. Each row claims one with its amounts, so that none is
 * counted twice. Names are checked apart, since several sites may have those amounts.
 */
function claimer(sites: Site[]) {
  const left = [...sites];
  const claim = (
    row: unknown,
    hasAmounts: (site: Site) => boolean,
    hasName: (site: Site) => boolean,
  ) => {
    const index = left.findIndex(hasAmounts);
    const isKnown = index >= 0 && sites.some((site) => hasAmounts(site) && hasName(site));
    assert.ok(isKnown, `the command lacks ${JSON.stringify(row)}`);
    return left.splice(index, 1)[0];
  };
  return { left, claim };
}

export function expectTiles({ commands, tiles }: View) {
  const summary = jsonOf<Summary>(commands.Totals);
  assert.equal(Object.values(tiles)[0].figures[0], summary.peak_bytes);
  assert.equal(tiles["Peak resident"]?.figures[0], summary.resident?.bytes);
  if (summary.allocations === null) return;
  assert.deepEqual(tiles.Allocated.figures, [summary.allocated_bytes, summary.allocations]);
  assert.deepEqual(tiles["Live at exit"].figures.slice(0, 2), [
    summary.live_bytes_at_exit,
    summary.live_blocks_at_exit,
  ]);
}

export function expectHolders({ commands, heading, total, rows, footer, legend }: View) {
  const json = jsonOf(commands.Table);
  const measure = measureOf(commands.Table);
  const [bytes, blocks] = measure.startsWith("alloc")
    ? ["allocated", "allocations"]
    : ["live", "blocks"];
  const whole = amountOf(json, measure);
  assert.deepEqual(total.figures, [whole]);
  const { left, claim } = claimer(json.sites.filter((site) => amountOf(site, measure) !== 0));
  assert.deepEqual(
    rows.map((row) => Math.abs(row[measure === bytes ? "bytes" : "blocks"].figures[0])),
    largestFirst(left.map((site) => amountOf(site, measure))).slice(0, 12),
  );
  for (const row of rows) {
    const isIt = (site: Site) =>
      amountOf(site, bytes) === row.bytes.figures[0] &&
      amountOf(site, blocks) === (row.blocks?.figures[0] ?? 0);
    const site = claim(row, isIt, (one) => isNamed(one, row.holder));
    if (row.share) assert.equal(row.share.text, formatShare(amountOf(site, measure), whole));
  }
  const rest = [bytes, blocks].map((id) => sum(left.map((site) => amountOf(site, id))));
  assert.deepEqual(
    footer?.figures,
    left.length === 0 ? undefined : rest.slice(0, json.live_objects === null ? 1 : 2),
  );

  const time = /^Held at (\d[^,]*(?:,\d[^,]*)*)$/.exec(heading.text)?.[1];
  if (time) {
    assert.equal(
      jsonOf(commands.Table.replace(/--at=\S+/, `--at='${time}'`)).live_bytes,
      json.live_bytes,
    );
  }
  // The timeline includes what the runtime keeps, and has bands that a range does not change.
  if (/--at=(exit|\S+\.\.)/.test(commands.Table)) return;
  for (const band of legend.filter(({ figures }) => figures[0] !== 0)) {
    const isIt = (site: Site) => isNamed(site, band) && site.live_bytes === band.figures[0];
    assert.ok(json.sites.some(isIt), band.text);
  }
}

export function expectSiteTable({ commands, total, rows }: View) {
  const json = jsonOf(commands.Table);
  const measure = measureOf(commands.Table);
  const whole = amountOf(json, measure);
  assert.deepEqual(total.figures, [whole]);
  assert.equal(Number.parseInt(total.text.replaceAll(",", ""), 10), json.sites.length);
  assert.deepEqual(
    rows.map((row) => Math.abs(row[measure].figures[0])),
    json.sites.slice(0, 100).map((site) => Math.abs(amountOf(site, measure))),
  );
  const { claim } = claimer(json.sites);
  let soFar = 0;
  for (const row of rows) {
    const isIt = (site: Site) =>
      ["live", "blocks", "allocated", "allocations"].every(
        (id) => !row[id] || row[id].figures[0] === amountOf(site, id),
      );
    const hasName = ({ type, trace }: Site) =>
      type === (row.type?.names[0] ?? null) &&
      (!row.code ||
        (trace.length === 0 && row.code.text.startsWith("Places that")) ||
        trace.some((place) => place.function === row.code.names[0]));
    const amount = amountOf(claim(row, isIt, hasName), measure);
    soFar += amount;
    if (!row.self) continue;
    assert.equal(row.self.text, formatPercent(amount, whole));
    assert.equal(row.accumulated.text, formatPercent(soFar, whole));
  }
}

export function expectFlame({ commands, total }: View) {
  const offered = [commands.Graph, commands.Matches].filter(Boolean);
  assert.deepEqual(
    total.figures,
    offered.map((command) => amountOf(jsonOf(command), measureOf(command))),
  );
}

/** The six largest parts, and then the sum of the rest. */
function expectShares(shown: Shown[], values: number[]) {
  const figures = shown.map((share) => share.figures[0]);
  const parts = values.filter((value) => value !== 0);
  assert.deepEqual(figures.slice(0, 6).map(Math.abs), largestFirst(parts).slice(0, 6));
  assert.equal(sum(figures), sum(parts));
}

function sumsBy(sites: Site[], measure: string, keyOf: (site: Site) => string | undefined) {
  const sums = new Map<string, number>();
  for (const site of sites) {
    const key = keyOf(site);
    if (key !== undefined) sums.set(key, (sums.get(key) ?? 0) + amountOf(site, measure));
  }
  return [...sums.values()];
}

function expectNeighbours({ panel }: View, sites: Site[], measure: string, isUnfolded: boolean) {
  const { chosen, through, callers, callees } = panel;
  const isIt = (place: Place) =>
    place.function === chosen.names[0] &&
    (!place.file || chosen.source.startsWith(`${fileOf(place)}`));
  const within = sites.filter(({ trace }) => trace.some(isIt));
  assert.deepEqual(through.figures, [sum(within.map((site) => amountOf(site, measure)))]);
  if (!isUnfolded) return;
  const nameOf = (place?: Place) => place && `${place.function} ${place.file}`;
  const callerOf = ({ trace }: Site) => nameOf(trace[trace.findLastIndex(isIt) + 1]);
  const calleeOf = ({ trace }: Site) => nameOf(trace[trace.findIndex(isIt) - 1]);
  expectShares(callers, sumsBy(within, measure, callerOf));
  expectShares(callees, sumsBy(within, measure, calleeOf));
}

/** The panel of one stack offers the command of its line and type, which lists that stack. */
export function expectPanel(view: View, isOfOneStack: boolean, isUnfolded: boolean) {
  const { commands, panel, rows, selected } = view;
  const json = jsonOf(commands.Row);
  const measure = measureOf(commands.Row);
  const figuresOf = (amounts: SiteAmounts) => {
    const pair = (bytes?: number, blocks?: number) => (blocks === null ? [bytes] : [bytes, blocks]);
    const live = pair(amounts.live_bytes, amounts.live_objects);
    if (amounts.delta_bytes !== undefined) {
      return [...pair(amounts.delta_bytes, amounts.delta_objects), ...live];
    }
    const allocated = [amounts.allocated_bytes, amounts.allocated_objects];
    return amounts.allocated_bytes === null ? live : [...live, ...allocated];
  };
  const { Most, ...amounts } = panel.amounts;
  const shown = Object.values(amounts).flatMap(({ figures }) => figures);
  const row = rows[selected];
  assert.ok(shown.includes((row.bytes ?? row.live).figures[0]), "the panel is not of its row");
  if (isOfOneStack) {
    const site = json.sites.find((one) => figuresOf(one).join() === shown.join());
    assert.ok(site, `the command lacks ${shown}`);
    if (panel.through) assert.deepEqual(panel.through.figures, [amountOf(site, measure)]);
    return;
  }
  assert.deepEqual(shown, figuresOf(json));

  const stacks = jsonOf(commands.Row.replace(" --by-line", "")).sites;
  if (commands.Row.includes(" --by-line")) {
    expectShares(
      panel.places,
      json.sites.map((site) => amountOf(site, measure)),
    );
  } else {
    const types = sumsBy(stacks, measure, ({ type }) => String(type)).filter(Boolean);
    expectShares(panel.types, types.length > 1 ? types : []);
  }
  if (panel.chosen) expectNeighbours(view, stacks, measure, isUnfolded);
}
