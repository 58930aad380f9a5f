import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import {
  clickWherePointed,
  column,
  dragOnTimeline,
  expectSites,
  expectSummary,
  figures,
  goBack,
  inBrowsers,
  onTimeline,
  pointAtFrame,
  press,
  region,
  report,
  settle,
  sortBy,
  status,
  type,
  visit,
  wholeNames,
} from "./browser";
import { cairn, once, programPath, run, type Sites, shopProfile, sitesOf, summaryOf } from "./cli";

const shopPage = once(() => report(shopProfile()));
const atPeak = once(() => sitesOf(shopProfile()));
const summary = once(() => summaryOf(shopProfile()));

const through = ({ sites }: Sites, name: string) =>
  sites.filter(({ trace }) => trace.some((place) => place.function.startsWith(name)));
const liveBytes = (sites: Sites["sites"]) => sites.reduce((sum, site) => sum + site.live_bytes, 0);

/** `cairn sites` at the time that the timeline says it is on. */
const sitesAtSlider = async (page: Page) =>
  sitesOf(shopProfile(), `--at=${await page.getByRole("slider").getAttribute("aria-valuetext")}`);

export function nativeTests() {
  inBrowsers("answers on the first screen, in the summary's numbers and words", ({ width }) =>
    visit(shopPage(), async (page) => {
      await expectSummary(page, summary());
      const text = cairn("summary", shopProfile());
      for (const shown of await page
        .locator('.tile strong, .tile b, .ending, tbody tr:nth-child(-n+3) [data-column="bytes"]')
        .allTextContents()) {
        assert.ok(text.includes(shown), shown);
      }
      const third = await page.locator("tbody tr").nth(2).boundingBox();
      assert.ok(third && (width < 900 || third.y + third.height < 720));
      assert.deepEqual(
        await page
          .locator(".mark span")
          .evaluateAll((all) => all.map((mark) => mark.getAttribute("title"))),
        ["open", "closed"],
      );
      await press(page, "Who left it");
      assert.deepEqual(await figures(column(page, "bytes")), [70001]);
      await press(page, "Who holds it");
      await page.getByRole("list", { name: "Legend" }).getByText("load_catalog").click();
      const holder = summary().holders.find((held) => held.function.startsWith("load_catalog"));
      assert.equal((await figures(page.locator(".detail")))[0], holder?.bytes);
      await press(page, "Who allocates");
      assert.deepEqual(await status(page), [summary().allocated_bytes]);
    }),
  );

  inBrowsers("names the types that hold the peak", () =>
    visit(shopPage(), async (page) => {
      await press(page, "By type");
      const { types } = summary();
      assert.deepEqual(
        await figures(column(page, "bytes")),
        types.map(({ bytes }) => bytes),
      );
      const named = types.flatMap(({ type }) => type ?? []);
      assert.ok(named.includes("Product"));
      assert.deepEqual(await page.locator(".holder > .name").allInnerTexts(), named);
      assert.deepEqual(
        (await wholeNames(page.getByRole("list", { name: "Legend" }))).sort(),
        named.sort(),
      );
    }),
  );

  inBrowsers("shows a clicked moment in every view", () =>
    visit(`${shopPage()}#unit=bytes`, async (page) => {
      await page.mouse.click(...(await onTimeline(page, 0.3)));
      await settle(page);
      const then = await sitesAtSlider(page);
      assert.ok(then.live_bytes > 0 && then.live_bytes < summary().peak_bytes);
      assert.deepEqual(await figures(page.locator(".total")), [then.live_bytes]);
      await press(page, "Flame graph");
      assert.deepEqual(await status(page), [then.live_bytes]);
      await press(page, "Sites");
      await expectSites(page, then);
    }),
  );

  inBrowsers("draws an idle heap level, and a brief block wide enough to see", () => {
    run("cc", "-g", "-o", "idle", programPath("idle.c"));
    cairn("run", "-o", "idle.cairn", "./idle");
    return visit(`${report("idle.cairn")}#resident=hidden`, async (page) => {
      await settle(page);
      const bluePixels = await page
        .locator(".chart canvas")
        .evaluate((canvas: HTMLCanvasElement) => {
          const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
          copy?.drawImage(canvas, 0, -canvas.height / 2);
          const row = copy?.getImageData(0, 0, canvas.width, 1).data ?? new Uint8ClampedArray();
          return row.filter((blue, at) => at % 4 === 2 && blue > row[at - 2] + 100).length;
        });
      assert.ok(bluePixels >= 1 && bluePixels < 100, String(bluePixels));
      await page.getByRole("slider").scrollIntoViewIfNeeded();
      const peak = await page.locator(".peak").boundingBox();
      assert.ok(peak);
      await page.mouse.click(peak.x - 20, peak.y + 50);
      await settle(page);
      assert.deepEqual(await figures(page.locator(".total")), [1 << 20]);
    });
  });

  inBrowsers("shows what grew in a dragged range, and zooms to it", () =>
    visit(`${shopPage()}#unit=bytes`, async (page) => {
      await page.mouse.click(...(await onTimeline(page, 0.15)));
      await settle(page);
      const before = await sitesAtSlider(page);
      await dragOnTimeline(page, 0.15, 0.35);
      const after = await sitesAtSlider(page);
      const growth = (name: string) =>
        liveBytes(through(after, name)) - liveBytes(through(before, name));
      assert.match(
        await region(page, "Holders").getByRole("heading").innerText(),
        /^What grew from/,
      );
      assert.deepEqual(await figures(page.locator(".total")), [
        after.live_bytes - before.live_bytes,
      ]);
      const receipts = page.locator("tbody tr", {
        has: page.locator(".place", { hasText: "print_receipt" }),
      });
      assert.ok(growth("print_receipt") > 0);
      const rows = await figures(receipts.locator('[data-column="bytes"]'));
      assert.equal(
        rows.reduce((a, b) => a + b),
        growth("print_receipt"),
      );

      await press(page, "Zoom to range");
      const width = async (selector: string) =>
        Math.round((await page.locator(selector).boundingBox())?.width ?? -1);
      assert.equal(await width(".selection"), await width(".scrubber"));
      await press(page, "Whole run");
      assert.ok((await width(".selection")) < (await width(".scrubber")) / 3);
      await press(page, "Flame graph");
      await page.getByLabel("Search").fill("take_order");
      assert.deepEqual(await status(page), [
        after.live_bytes - before.live_bytes,
        growth("take_order"),
      ]);
    }),
  );

  inBrowsers("draws a flame graph of every measure", () =>
    visit(`${shopPage()}#view=flame`, async (page) => {
      const totals = {
        peak: summary().peak_bytes,
        blocks: atPeak().live_objects,
        leaked: 70001,
        allocated: summary().allocated_bytes,
        allocations: summary().allocations,
      };
      for (const [measure, total] of Object.entries(totals)) {
        await page.getByLabel("Measure").selectOption(measure);
        assert.deepEqual(await pointAtFrame(page, 0, 0.5), { name: "Everything", value: total });
      }
    }),
  );

  inBrowsers("zooms, searches, unfolds and inverts the flame graph", () =>
    visit(`${shopPage()}#view=flame`, async (page) => {
      const served = { name: "serve(Shop&)", value: liveBytes(through(atPeak(), "serve")) };
      assert.equal((await pointAtFrame(page, 1, 0.1)).name, "main");
      assert.deepEqual(await pointAtFrame(page, 2, 0.1), served);
      await clickWherePointed(page);
      assert.deepEqual(await pointAtFrame(page, 2, 0.99), served);
      await press(page, "List its sites");
      await expectSites(page, { sites: through(atPeak(), "serve") });
      await goBack(page);
      await goBack(page);
      assert.notDeepEqual(await pointAtFrame(page, 2, 0.8), served);

      const picture = () =>
        page.locator(".flame canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
      const plain = await picture();
      await page.getByLabel("Search").fill("LOAD_cat");
      assert.equal((await status(page))[1], liveBytes(through(atPeak(), "load_catalog")));
      assert.notEqual(await picture(), plain);

      await page.getByLabel("Library frames").check();
      assert.equal((await pointAtFrame(page, 1, 0.1)).name, "_start");
      await press(page, "Bottom-up");
      const innermost = new Map<string, number>();
      for (const { type, trace, live_bytes } of atPeak().sites) {
        const name = type ?? trace[0].function;
        innermost.set(name, (innermost.get(name) ?? 0) + live_bytes);
      }
      const [[name, value]] = [...innermost].sort((a, b) => b[1] - a[1]);
      assert.deepEqual(await pointAtFrame(page, 1, 0.01), { name, value });
    }),
  );

  inBrowsers("sorts and searches the sites, and explains one", () =>
    visit(`${shopPage()}#view=sites`, async (page) => {
      await expectSites(page, atPeak());
      const allocations = atPeak()
        .sites.map((site) => site.allocated_objects)
        .sort((a, b) => b - a);
      await page.getByLabel("Measure").selectOption("allocations");
      assert.deepEqual(await figures(column(page, "allocations")), allocations);
      await sortBy(page, "Allocations");
      assert.deepEqual(await figures(column(page, "allocations")), allocations.reverse());
      await page.getByLabel("Measure").selectOption("live");

      await page.getByLabel("Search").fill("take_order");
      const sites = through(atPeak(), "take_order");
      await expectSites(page, { sites });
      await page.locator("tbody tr").first().click();
      const stack = page.getByRole("list", { name: "Stack" });
      const folded = await wholeNames(stack);
      assert.match(await stack.innerText(), /^std::basic_string<>::operator\+=/);
      await stack.getByRole("button", { name: "take_order" }).click();
      const list = (name: string) => page.getByRole("list", { name });
      assert.deepEqual(await wholeNames(list("Callers")), ["serve(Shop&)"]);
      assert.deepEqual(await figures(list("Callers")), [sites[0].live_bytes]);
      assert.match((await wholeNames(list("Callees"))).join(), /^print_receipt/);
      assert.deepEqual(await figures(list("Callees")), [sites[0].live_bytes]);
      assert.ok(await page.locator(".detail .sparkline").isVisible());

      await page.getByRole("button", { name: /^Show \d+ library frames/ }).click();
      await page.getByLabel("Whole names").check();
      assert.deepEqual(
        await stack.locator(".name").allInnerTexts(),
        sites[0].trace.map((place) => place.function),
      );
      assert.ok(folded.length < sites[0].trace.length);
    }),
  );

  inBrowsers("carries source lines only with --source", async () => {
    const look = (name: string, lines: string[]) =>
      visit(`${name}#at=exit`, async (page) => {
        await page.locator("tbody tr").click();
        const shown = await page.locator('.listing [aria-current="true"]').allInnerTexts();
        assert.deepEqual(
          shown.map((line) => line.replace(/^\d+/, "")),
          lines,
        );
      });
    await look(shopPage(), []);
    await look(report("--source", shopProfile()), [
      "[[gnu::noinline]] void leak_settings() { kept = std::malloc(70001); }",
    ]);
  });

  inBrowsers("works by keyboard, and comes back from its URL", () =>
    visit(shopPage(), async (page) => {
      const background = () =>
        page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
      const light = await background();
      await type(page, "/", "x");
      assert.equal(await page.getByLabel("Search").inputValue(), "x");
      await type(page, "Escape", "t", "2");
      assert.notEqual(await background(), light);
      await page.locator(".flame canvas").focus();
      await type(page, "ArrowDown", "ArrowDown");
      assert.match(await page.getByRole("tooltip").innerText(), /^serve/);
      await type(page, "Enter", "[", "[", "/", "s", "h", "o", "p");
      const look = async () => [
        await background(),
        await page.locator("main").innerText(),
        await pointAtFrame(page, 2, 0.9),
      ];
      await page.mouse.move(0, 0);
      await settle(page);
      const left = await look();
      assert.ok((await status(page))[0] < summary().peak_bytes);
      await page.mouse.move(0, 0);
      await page.reload();
      await page.locator("main").waitFor();
      assert.deepEqual(await look(), left);
    }),
  );

  inBrowsers("shrugs off a URL that means nothing", () =>
    visit(
      `${shopPage()}#view=processes&process=9&at=7-99999&zoom=5-1&unit=instructions&selected=site.999&sort=x&by=length`,
      (page) => expectSummary(page, summary()),
    ),
  );
}
