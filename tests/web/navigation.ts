import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import {
  clickWherePointed,
  dragOnTimeline,
  goBack,
  HEIGHT,
  inBrowsers,
  pointAtFrame,
  press,
  report,
  settle,
  sortBy,
  type,
  urlPart,
  visit,
} from "./browser";
import { shopProfile } from "./cli";

const shopPage = () => report(shopProfile());

async function boxOf(locator: Locator) {
  const box = await locator.boundingBox();
  assert.ok(box);
  return box;
}

const snapshotOf = async (page: Page) =>
  Number(await page.getByRole("slider").getAttribute("aria-valuenow"));

export function navigationTests() {
  inBrowsers("extends a range both ways, keeps the moment in sight, and backs out by Esc", () =>
    visit(`${shopPage()}#unit=bytes&at=20`, async (page) => {
      await page.getByRole("slider").focus();
      await type(page, "Shift+ArrowLeft", "Shift+ArrowLeft");
      assert.equal(await urlPart(page, "at"), "20-18");

      await dragOnTimeline(page, 0.1, 0.3);
      await press(page, "Zoom to range");
      const [anchor, head] = ((await urlPart(page, "at")) ?? "").split("-").map(Number);
      await type(page, "Shift+ArrowRight");
      assert.equal(await urlPart(page, "at"), `${anchor}-${head + 1}`);
      await type(page, "Escape");
      assert.equal(await snapshotOf(page), head + 1);
      assert.ok(await urlPart(page, "zoom"));
      await type(page, "e");
      assert.equal(await page.locator(".selection.moment").count(), 1);
      await type(page, "Escape");
      assert.equal(await urlPart(page, "zoom"), null);
    }),
  );

  inBrowsers("takes keys in a drop-down list, and a bracket that needs AltGr", () =>
    visit(`${shopPage()}#view=flame&at=20`, async (page) => {
      await page.getByLabel("Measure").focus();
      await type(page, "]");
      assert.equal(await snapshotOf(page), 21);
      // As Windows reports AltGr.
      await page
        .locator("body")
        .dispatchEvent("keydown", { key: "[", ctrlKey: true, altKey: true });
      await settle(page);
      assert.equal(await snapshotOf(page), 20);
    }),
  );

  inBrowsers("goes back by whole searches, and keeps the theme", () =>
    visit(`${shopPage()}#view=sites`, async (page) => {
      await type(page, "/", "s", "e", "Enter", "r", "v");
      await page.getByLabel("Dark theme").click();
      await goBack(page);
      assert.equal(await page.getByLabel("Search").inputValue(), "se");
      await goBack(page);
      assert.equal(await page.getByLabel("Search").inputValue(), "");
      assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    }),
  );

  inBrowsers("leaves a table's order and the baseline's zoom with their views", () =>
    visit(report(shopProfile(), `--baseline=${shopProfile()}`), async (page) => {
      await press(page, "Everything");
      await pointAtFrame(page, 2, 0.1);
      await clickWherePointed(page);
      assert.ok(await urlPart(page, "path"));
      await press(page, "Sites");
      assert.equal(await urlPart(page, "path"), null);
      await sortBy(page, "Live");
      assert.equal(await urlPart(page, "sort"), "-live");
      await press(page, "Baseline");
      assert.equal(await urlPart(page, "sort"), null);
    }),
  );

  inBrowsers(
    "has room for the timeline and for names, and opens the panel in sight",
    ({ width }) =>
      visit(shopPage(), async (page) => {
        assert.ok((await boxOf(page.getByRole("slider"))).width > width / 2);
        await press(page, "Sites");
        const row = page.locator("tbody tr").last();
        await row.click();
        await settle(page);
        const [panel, clicked] = [await boxOf(page.locator(".detail")), await boxOf(row)];
        assert.ok(panel.y >= 0 && panel.y < HEIGHT - 300, String(panel.y));
        const isBeside = clicked.x + clicked.width <= panel.x;
        assert.ok(clicked.y >= 0 && (isBeside || clicked.y + clicked.height <= panel.y));
        const cut = await page
          .locator("tbody .holder > .place .name")
          .evaluateAll(
            (all) => all.filter((name) => name.scrollWidth > name.clientWidth + 1).length,
          );
        assert.equal(cut, 0);
        const table = page.locator(".table");
        assert.ok(
          await table.evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth),
        );
      }),
    { isEverywhere: true },
  );
}
