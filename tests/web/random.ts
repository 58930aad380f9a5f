// Makes seeded selections, and tours the views with each. $CAIRN_ROUNDS asks for more of them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import {
  expectFlame,
  expectHolders,
  expectPanel,
  expectSiteTable,
  expectTiles,
  readView,
  type View,
} from "./agreement";
import { inBrowsers, report, settle, visit } from "./browser";
import {
  javaProfile,
  jsonOf,
  massifProfile,
  shopProfile,
  sitesOf,
  summaryOf,
  treeProfile,
  tryCairn,
} from "./cli";

const ROUNDS = Number(process.env.CAIRN_ROUNDS ?? 1);

/** Park and Miller's generator. */
class Random {
  constructor(private state: number) {}

  below(count: number): number {
    this.state = (this.state * 48271) % 2147483647;
    return this.state % count;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}

/** The numbers of the snapshots that say who holds the memory. */
function detailedSnapshots(profile: string, process: string): number[] {
  if (profile === massifProfile()) {
    const trees = [...readFileSync(profile, "utf8").matchAll(/^heap_tree=(\w+)/gm)];
    return trees.flatMap(([, kind], snapshot) => (kind === "empty" ? [] : [snapshot]));
  }
  const refusal = tryCairn(["sites", profile, process, "--at=snapshot:999999"]).stderr;
  return Array.from({ length: Number(/0 to (\d+)/.exec(refusal)?.[1]) + 1 }, (_, at) => at);
}

function randomState(random: Random, profile: string): Record<string, string> {
  const { processes, allocations } = summaryOf(profile);
  const { process } = random.pick(processes.filter(({ peak_bytes }) => peak_bytes > 0));
  const choice = `--process=#${process}`;
  const detailed = detailedSnapshots(profile, choice);
  const [first, second] = [random.pick(detailed), random.pick(detailed)];
  const { sites } = sitesOf(profile, choice);
  const { trace, type } = random.pick(sites.slice(0, 20));
  const place = random.pick([...trace, { function: "main", file: null, line: null }]);
  const counted = ["blocks", "leaked", "allocated", "allocations"];
  return {
    view: "flame",
    process: String(process),
    at: random.pick([
      "peak",
      "exit",
      `${first}`,
      `${first}`,
      `${first}-${second}`,
      `${second}-${first}`,
    ]),
    measure: random.pick([
      "live",
      "live",
      "live",
      "peak",
      ...(allocations === null ? [] : counted),
    ]),
    search: random.pick([
      "",
      "",
      place.function.slice(0, 3 + random.below(12)).toUpperCase(),
      `${place.file?.split("/").at(-1)}:${place.line}`,
      type ?? "",
    ]),
    direction: random.pick(["top-down", "bottom-up"]),
    libraries: random.pick(["folded", "shown"]),
    by: random.pick(["line", "type"]),
    group: random.pick(
      sites.some((site) => site.type) ? ["site", "line", "type"] : ["site", "line"],
    ),
  };
}

/** Clicks as a user would, but without a driver's waits, which would take most of the time. */
async function click(page: Page, selector: string, index: number): Promise<View> {
  await page.evaluate(([all, at]) => document.querySelectorAll<HTMLElement>(all)[at].click(), [
    selector,
    index,
  ] as const);
  return readView(page);
}

/** Zooms to a frame by the keys, and returns what its tooltip said. */
function zoom(page: Page, keys: string[]): Promise<number | undefined> {
  return page.evaluate(async (all) => {
    let value: string | null | undefined;
    for (const key of [...all, "Enter"]) {
      value = document.querySelector('[role="tooltip"] data')?.getAttribute("value");
      const event = new KeyboardEvent("keydown", { key, bubbles: true });
      document.querySelector(".flame canvas")?.dispatchEvent(event);
      await new Promise((done) => setTimeout(done));
    }
    return value ? Number(value) : undefined;
  }, keys);
}

async function tour(page: Page, random: Random, state: Record<string, string>) {
  const keys = Array.from({ length: random.below(6) }, () =>
    random.pick(["ArrowDown", "ArrowDown", "ArrowRight"]),
  );
  const pointed = await zoom(page, keys);
  const flame = await readView(page);
  expectFlame(flame);
  if (pointed !== undefined) assert.equal(flame.total.figures[0], pointed);

  const openRow = async ({ rows }: View, isOfOneStack: boolean) => {
    if (rows.length === 0) return undefined;
    let view = await click(page, "tbody tr", random.below(Math.min(rows.length, 8)));
    expectPanel(view, isOfOneStack, state.libraries === "shown");
    const frames = await page.locator(".stack button").count();
    if (frames === 0) return view;
    view = await click(page, ".stack button", random.below(frames));
    expectPanel(view, isOfOneStack, state.libraries === "shown");
    return view;
  };
  const sites = await click(page, "nav button", 2);
  expectSiteTable(sites);
  assert.equal(sites.total.figures[0], flame.total.figures.at(-1));
  await openRow(sites, state.group === "site");

  const overview = await click(page, "nav button", 0);
  expectTiles(overview);
  expectHolders(overview);
  assert.deepEqual(overview.total.figures, sites.total.figures);
  const opened = await openRow(overview, false);
  if (!opened) return;
  const highest = await click(page, '[data-amount="Most"] button', 0);
  assert.equal(jsonOf(highest.commands.Row).live_bytes, opened.panel.amounts.Most.figures[0]);
}

export function randomTests() {
  const profiles = {
    native: shopProfile,
    JVM: javaProfile,
    Massif: massifProfile,
    "process tree": treeProfile,
  };
  for (const [index, [kind, profileOf]] of Object.entries(profiles).entries()) {
    inBrowsers(
      `shows what its commands print, for a ${kind} profile`,
      async ({ browser, width }) => {
        const random = new Random(20_000 * (index + 1) + 10 * width + browser.length);
        await visit(report(profileOf()), async (page) => {
          for (let round = 0; round < ROUNDS; round++) {
            const state = randomState(random, profileOf());
            await page.evaluate(
              (fragment) => {
                location.hash = fragment;
              },
              String(new URLSearchParams(state)),
            );
            await page.locator(".flame canvas[width]").waitFor({ state: "attached" });
            await settle(page);
            await tour(page, random, state).catch(async (error: Error) => {
              const cause = await page.evaluate(() => location.hash);
              throw new Error(`at ${cause}: ${error.stack}`);
            });
          }
        });
      },
      { isEverywhere: true },
    );
  }
}
