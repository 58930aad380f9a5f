import assert from "node:assert/strict";
import {
  clickWherePointed,
  column,
  expectSites,
  expectSummary,
  figures,
  inBrowsers,
  pointAtFrame,
  press,
  report,
  status,
  visit,
  wholeNames,
} from "./browser";
import { javaProfile, sitesOf, summaryOf } from "./cli";

export function jvmTests() {
  inBrowsers("shows classes, and the numbers of the summary and of the sites", () => {
    const profile = javaProfile();
    return visit(report(profile), async (page) => {
      assert.equal((await wholeNames(column(page, "holder")))[0], "byte[]");
      await press(page, "By code");
      await expectSummary(page, summaryOf(profile));

      await press(page, "Exit");
      await press(page, "Sites");
      const atExit = sitesOf(profile, "--at=exit");
      await expectSites(page, atExit);
      await press(page, "Types");
      await page.getByLabel("Search").fill("Library$Book");
      assert.deepEqual(await figures(column(page, "blocks")), [30000]);
      await page.getByLabel("Search").fill("java.lang.Object[]");
      assert.deepEqual(await column(page, "type").allInnerTexts(), ["Object[]"]);

      await press(page, "Flame graph");
      await page.getByLabel("Search").fill("Library.buy");
      const bought = { name: "Library.buy", value: (await status(page))[1] };
      assert.deepEqual(await pointAtFrame(page, 2, 0.1), bought);
      await clickWherePointed(page);
      // The covers, and the name of the class that the first call loads.
      const covers = atExit.sites
        .filter(({ type, trace }) => type === "byte[]" && trace[0]?.function === "Library.buy")
        .reduce((sum, site) => sum + site.live_bytes, 0);
      assert.ok(covers >= 30000 * 216);
      assert.deepEqual(await pointAtFrame(page, 3, 0.7), { name: "byte[]", value: covers });
    });
  });

  inBrowsers("marks every amount of a sampled profile as an estimate", () =>
    visit(report(javaProfile("sampled.cairn", "--sample=16K")), async (page) => {
      for (const view of ["Overview", "Flame graph", "Sites"]) {
        await press(page, view);
        // Resident memory is measured, not sampled.
        const amounts = await page
          .locator('main data:not([aria-label="Peak resident"] *)')
          .allTextContents();
        assert.ok(amounts.length > 0);
        assert.deepEqual(
          amounts.filter((amount) => !amount.startsWith("~")),
          [],
        );
        assert.match(await page.locator(".notices").first().innerText(), /Estimate/);
      }
    }),
  );
}
