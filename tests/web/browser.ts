// One Chromium and one Firefox for all tests, and the ways in which they read a page.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, firefox, type Locator, type Page } from "playwright-core";
import { cairn, type Sites, type Summary } from "./cli";

const FLAME_ROW_PIXELS = 22;
export const HEIGHT = 768;
const WIDTHS = [1366, 960, 390];
/** Only a failure waits this long. A loaded machine can take many seconds for a step. */
const PATIENCE_MILLISECONDS = 120_000;

const onPath = (...names: string[]) =>
  (process.env.PATH ?? "")
    .split(":")
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((file) => existsSync(file));

const PROGRAMS = {
  Chromium: process.env.CHROMIUM ?? onPath("chromium"),
  Firefox: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
};

export const hasAnyBrowser = Object.values(PROGRAMS).some(Boolean);

interface Window {
  browser: keyof typeof PROGRAMS;
  width: number;
}

let current: Window = { browser: "Chromium", width: WIDTHS[0] };
const opened = new Map<string, { browser: Browser; tab: Page }>();
const pages = new Map<string, string>();
let visits = 0;

export async function closeBrowsers() {
  for (const { browser } of opened.values()) await browser.close();
}

function launch(name: Window["browser"]): Promise<Browser> {
  const options = { executablePath: PROGRAMS[name], timeout: PATIENCE_MILLISECONDS };
  if (name === "Chromium") {
    return chromium.launch({ ...options, args: ["--disable-gpu", "--disable-quic"] });
  }
  // This channel drives an unpatched Firefox, by WebDriver BiDi.
  return firefox.launch({
    ...options,
    channel: "moz-firefox",
    firefoxUserPrefs: { "network.dns.disabled": true, "dom.ipc.processPrelaunch.enabled": false },
  });
}

async function openTab(): Promise<Page> {
  let window = opened.get(current.browser);
  if (!window) {
    const browser = await launch(current.browser);
    window = { browser, tab: await browser.newPage() };
    window.tab.setDefaultTimeout(PATIENCE_MILLISECONDS);
    opened.set(current.browser, window);
  }
  await window.tab.setViewportSize({ width: current.width, height: HEIGHT });
  return window.tab;
}

const WINDOWS = (["Chromium", "Firefox"] as const).flatMap((browser) =>
  WIDTHS.map((width): Window => ({ browser, width })),
);

/**
 * A test in every browser at every width, if `isEverywhere` or $CAIRN_EVERY_WINDOW is set.
 * Otherwise, to save time, in the one of those windows that its name picks.
 */
export function inBrowsers(
  name: string,
  body: (window: Window) => Promise<unknown>,
  options: { isEverywhere?: boolean; skip?: string | false } = {},
) {
  const isEverywhere = options.isEverywhere || process.env.CAIRN_EVERY_WINDOW;
  const pick = createHash("sha256").update(name).digest().readUInt32LE() % WINDOWS.length;
  for (const window of isEverywhere ? WINDOWS : [WINDOWS[pick]]) {
    const skip = options.skip || (!PROGRAMS[window.browser] && `needs ${window.browser}`);
    it(`${name} (${window.browser}, ${window.width} px)`, { skip }, async () => {
      current = window;
      await body(window);
    });
  }
}

/** Runs `cairn report`, and returns the page's name. */
export function report(...words: string[]): string {
  const name = pages.get(words.join()) ?? `page-${pages.size}.html`;
  pages.set(words.join(), name);
  cairn("report", "-o", name, ...words);
  return name;
}

/** Fails if the page asks for anything but itself, writes to the console or ends up too wide. */
export async function visit(name: string, look: (page: Page) => Promise<void>) {
  const [file, fragment = ""] = name.split("#");
  // A new query loads the page anew. Going by a blank page would start another process each time.
  const url = `${pathToFileURL(resolve(file)).href}?${++visits}`;
  const page = await openTab();
  const faults: string[] = [];
  page.on("request", (request) => {
    if (request.url().split("#")[0] !== url) faults.push(request.url());
  });
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  try {
    await page.goto(`${url}#${fragment}`);
    await page.locator("main").waitFor();
    await settle(page);
    await look(page);
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      "wide",
    );
  } finally {
    for (const event of ["request", "console", "pageerror"]) page.removeAllListeners(event);
    assert.deepEqual(faults, []);
  }
}

/** Waits until what the last action changed is drawn. A chart needs a frame to learn its width. */
export const settle = (page: Page) =>
  page.evaluate(
    () =>
      new Promise((done) =>
        requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))),
      ),
  );

export async function type(page: Page, ...keys: string[]) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settle(page);
  }
}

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
  await page.getByRole("slider").scrollIntoViewIfNeeded();
  const box = await page.getByRole("slider").boundingBox();
  assert.ok(box);
  return [Math.round(box.x + place * box.width), Math.round(box.y + box.height / 2)];
}

export async function dragOnTimeline(page: Page, from: number, to: number) {
  await page.mouse.move(...(await onTimeline(page, from)));
  await page.mouse.down();
  await page.mouse.move(...(await onTimeline(page, to)));
  await page.mouse.up();
  await settle(page);
}

/** The command that the page offers under a label. */
export const offered = async (page: Page, label: string) =>
  (await page.locator(`.command[data-for="${label}"] code`).textContent()) ?? "";

/** A part of the URL. */
export const urlPart = (page: Page, key: string) =>
  page.evaluate((name) => new URLSearchParams(location.hash.slice(1)).get(name), key);

/** The colour of a point of the flame graph that has no text. */
export const colourOfFrame = (page: Page, row: number, place: number) =>
  page.locator(".flame canvas").evaluate(
    (canvas: HTMLCanvasElement, [x, y]) => {
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      copy?.drawImage(canvas, -Math.round(x * canvas.width), -y);
      const [red, green, blue] = copy?.getImageData(0, 0, 1, 1).data ?? [];
      if (Math.max(red, green, blue) - Math.min(red, green, blue) < 12) return "plain";
      return red < blue ? "blue" : blue > green + 20 ? "pink" : "red";
    },
    [place, row * FLAME_ROW_PIXELS + 2],
  );

/** Points at a frame of the flame graph, and reads its tooltip. */
export async function pointAtFrame(page: Page, row: number, place: number) {
  await settle(page);
  const canvas = page.locator(".flame canvas");
  const width = (await canvas.boundingBox())?.width ?? 0;
  // Firefox reports no move to where the pointer is already.
  await page.mouse.move(0, 0);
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

/** Firefox's driver misses a navigation within a page, and would wait for ever. */
export async function goBack(page: Page) {
  await page.evaluate(
    () =>
      new Promise<void>((done) => {
        addEventListener("hashchange", () => done(), { once: true });
        history.back();
      }),
  );
  await settle(page);
}

export async function sortBy(page: Page, title: string) {
  await page.locator("th button", { hasText: title }).click();
  await settle(page);
}

export async function showView(page: Page, label: string) {
  await page.getByLabel("More views").selectOption({ label });
  await settle(page);
}
