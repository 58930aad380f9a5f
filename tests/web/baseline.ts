import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import {
  clickWherePointed,
  colourOfFrame,
  column,
  figures,
  inBrowsers,
  offered,
  pointAtFrame,
  press,
  region,
  report,
  settle,
  status,
  visit,
  wholeNames,
} from "./browser";
import { buildShop, cairn, jsonOf, shopProfile, summaryOf, treeProfile } from "./cli";

interface Delta {
  delta_bytes: number;
  old_bytes: number;
  new_bytes: number;
  delta_blocks: number;
}

interface Diff extends Delta {
  changes: (Delta & { function: string; how: string })[];
}

const diffOf = (...words: string[]): Diff =>
  JSON.parse(cairn("diff", "--json", shopProfile(), ...words));

async function expectChanges(page: Page, diff: Diff, field: "delta_bytes" | "delta_blocks") {
  const changes = diff.changes.slice(0, 6);
  assert.deepEqual(
    await figures(column(page, "change")),
    changes.map((change) => change[field]),
  );
  assert.deepEqual(
    await wholeNames(column(page, "code").locator(".place")),
    changes.map((change) => change.function),
  );
  assert.deepEqual(
    await column(page, "how").allTextContents(),
    changes.map((change) => change.how),
  );
  assert.deepEqual(await status(page), [diff[field]]);
  assert.deepEqual(jsonOf<Diff>(await offered(page, "Table")).changes, diff.changes);
}

export function baselineTests() {
  inBrowsers("shows the diff's table, and a red and blue flame graph", () => {
    cairn(
      "run",
      "-o",
      "new.cairn",
      buildShop("new-shop", "-DNEW_BUILD", "-Dload_catalog=read_catalog"),
    );
    const diff = diffOf("new.cairn");
    return visit(report("new.cairn", `--baseline=${shopProfile()}`), async (page) => {
      assert.deepEqual(await figures(region(page, "Peak")), [
        diff.delta_bytes,
        diff.old_bytes,
        diff.new_bytes,
      ]);
      await expectChanges(page, diff, "delta_bytes");
      const heights = await region(page, "Both heaps over time")
        .locator("polyline")
        .evaluateAll((lines: SVGPolylineElement[]) => lines.map((line) => line.getBBox().height));
      assert.ok(Math.abs(heights[0] / heights[1] - diff.old_bytes / diff.new_bytes) < 0.02);

      // The renamed function shows its growth alone: 20,000 products, each 400 bytes larger.
      const grown = { name: "read_catalog(Shop&)", value: 8_000_000 };
      assert.deepEqual(await pointAtFrame(page, 2, 0.3), grown);
      assert.equal((await pointAtFrame(page, 2, 0.85)).name, "serve(Shop&)");
      assert.deepEqual(
        [await colourOfFrame(page, 2, 0.3), await colourOfFrame(page, 2, 0.85)],
        ["red", "blue"],
      );
      await pointAtFrame(page, 2, 0.3);
      await clickWherePointed(page);
      assert.deepEqual(await pointAtFrame(page, 2, 0.99), grown);
      await press(page, "Zoom out");

      // A row is one line and one type of its function, and keeps its colour.
      for (const [rank, { delta_bytes }] of diff.changes.slice(0, 3).entries()) {
        await page.locator("tbody tr").nth(rank).click();
        await settle(page);
        assert.deepEqual(await status(page), [delta_bytes]);
        assert.equal(await colourOfFrame(page, 2, 0.5), delta_bytes > 0 ? "red" : "blue");
      }

      await press(page, "Allocated");
      await expectChanges(page, diffOf("new.cairn", "--metric=allocated"), "delta_bytes");
      await press(page, "Allocations");
      await expectChanges(page, diffOf("new.cairn", "--metric=count"), "delta_blocks");
      await press(page, "Live at exit");
      assert.match(await region(page, "Changes").innerText(), /No changes/);
    });
  });

  inBrowsers("compares a process of a tree with a baseline that has one", () => {
    const { process } = summaryOf(treeProfile(), "--process=shop");
    const name = report(treeProfile(), `--baseline=${shopProfile()}`, `--process=#${process}`);
    return visit(name, async (page) => {
      const diff = jsonOf<Diff>(await offered(page, "Table"));
      assert.equal(diff.new_bytes, summaryOf(shopProfile()).peak_bytes);
      assert.deepEqual(await figures(region(page, "Peak")), [0, diff.old_bytes, diff.new_bytes]);
    });
  });
}
