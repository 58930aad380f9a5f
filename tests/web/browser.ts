// One Chromium for all tests, and the ways in which they read a page.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { cairn, run, type Sites, type Summary } from "./cli";

const FLAME_ROW_PIXELS = 22;

let browser: Promise<Browser> | undefined;
let tab: Page | undefined;
let pagesWritten = 0;

export const closeBrowser = async () => (await browser)?.close();

async function openTab(): Promise<Page> {
  browser ??= chromium.launch({
    executablePath: process.env.CHROMIUM ?? run("sh", "-c", "command -v chromium").trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  tab ??= await (await browser).newPage({ viewport: { width: 1280, height: 720 } });
  return tab;
}

/** Runs `cairn report`, and returns the page's name. */
export function report(...words: string[]): string {
  const name = `page-${++pagesWritten}.html`;
  cairn("report", "-o", name, ...words);
  return name;
}

/** Fails if the page asks for anything but itself, writes to the console or ends up too wide. */
export async function visit(name: string, look: (page: Page) => Promise<void>) {
  const [file, fragment = ""] = name.split("#");
  const url = pathToFileURL(resolve(file)).href;
  const page = await openTab();
  const stop_reason: string[] = [];
  await page.goto("about:blank");
  page.on("request", (request) => {
    if (request.url().split("#")[0] !== url) stop_reason.push(request.url());
  });
  page.on("console", (message) => stop_reason.push(message.text()));
  page.on("pageerror", (error) => stop_reason.push(String(error.stack)));
  try {
    await page.goto(`${url}#${fragment}`);
    await page.locator("main").waitFor();
    await look(page);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  } finally {
    for (const event of ["request", "console", "pageerror"]) page.removeAllListeners(event);
    assert.deepEqual(stop_reason, []);
  }
}

/** Waits until what the last action changed is drawn. */
export const settle = (page: Page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

export async function press(page: Page, label: string) {
  await page.getByRole("button", { name: label, exact: true }).click();
  await settle(page);
}

/** The exact values of the figures inside. */
export const figures = (where: Locator) =>
  where.locator("data").evaluateAll((all) => all.map((data) => Number(data.getAttribute("value"))));

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const column = (page: Page, id: string) => page.locator(`td[data-column="${id}"]`);
export const status = (page: Page) => figures(page.getByRole("status"));

/** The whole names inside, which tooltips hold. */
export const wholeNames = (where: Locator) =>
  where.locator(".name").evaluateAll((all) => all.map((name) => name.getAttribute("title")));

/** A point of the timeline, from 0 at its left to 1 at its right. */
export async function onTimeline(page: Page, place: number): Promise<[number, number]> {
  const box = await page.getByRole("slider").boundingBox();
  assert.ok(box);
  return [box.x + place * box.width, box.y + box.height / 2];
}

/** Points at a frame of the flame graph, and reads its tooltip. */
export async function pointAtFrame(page: Page, row: number, place: number) {
  await settle(page);
  const canvas = page.locator(".flame canvas");
  const width = (await canvas.boundingBox())?.width ?? 0;
  await canvas.hover({ position: { x: place * width, y: (row + 0.5) * FLAME_ROW_PIXELS } });
  await settle(page);
  const tooltip = page.getByRole("tooltip");
  return { name: await tooltip.locator(".name").innerText(), value: (await figures(tooltip))[0] };
}

export async function clickWherePointed(page: Page) {
  await page.mouse.down();
  await page.mouse.up();
  await settle(page);
}

/** The overview, by code and at the peak, says what `cairn summary --json` says. */
export async function expectSummary(page: Page, summary: Summary) {
  const tile = (name: string) => figures(region(page, name));
  assert.equal((await figures(page.locator(".tile").first()))[0], summary.peak_bytes);
  if (summary.allocations !== null) {
    assert.deepEqual(await tile("Allocated"), [summary.allocated_bytes, summary.allocations]);
    assert.deepEqual((await tile("Live at exit")).slice(0, 2), [
      summary.live_bytes_at_exit,
      summary.live_blocks_at_exit,
    ]);
  }
  assert.equal((await tile("Peak resident"))[0], summary.resident?.bytes);
  assert.deepEqual(await page.locator(".notice.warning span").allTextContents(), summary.warnings);
  assert.deepEqual(await figures(page.locator(".total")), [summary.holders_heap_bytes]);

  const named = page.getByRole("table", { name: "Holders" }).locator("tbody tr:has(.place)");
  const bytes = await figures(named.locator('[data-column="bytes"]'));
  const names = await wholeNames(named.locator(".place"));
  assert.ok(bytes.length >= Math.min(10, summary.holders.length));
  assert.deepEqual(
    bytes,
    summary.holders.slice(0, bytes.length).map((holder) => holder.bytes),
  );
  for (const [rank, name] of names.entries()) {
    assert.ok(
      summary.holders.some((holder) => holder.function === name && holder.bytes === bytes[rank]),
      `${name}`,
    );
  }
}

/** The table of sites has the first rows of `cairn sites --json`. */
export async function expectSites(page: Page, { sites }: Pick<Sites, "sites">) {
  const fields = {
    live: "live_bytes",
    blocks: "live_objects",
    allocated: "allocated_bytes",
    allocations: "allocated_objects",
  } as const;
  const shown = await Promise.all(Object.keys(fields).map((id) => figures(column(page, id))));
  assert.equal(shown[0].length, Math.min(100, sites.length));
  const wanted = sites.slice(0, 100);
  assert.deepEqual(
    shown[0],
    wanted.map((site) => site.live_bytes),
  );
  assert.deepEqual(
    shown[2],
    wanted.map((site) => site.allocated_bytes),
  );
  // Rows that tie on both may come in any order.
  const known = new Set(
    sites.map((site) =>
      Object.values(fields)
        .map((field) => site[field])
        .join(),
    ),
  );
  for (const rank of wanted.keys())
    assert.ok(known.has(shown.map((values) => values[rank]).join()));
}
