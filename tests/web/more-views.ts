// Threads, and sizes and lifetimes.
import assert from "node:assert/strict";
import {
  column,
  figures,
  inBrowsers,
  offered,
  press,
  report,
  showView,
  visit,
  wholeNames,
} from "./browser";
import { cairn, jsonOf, massifProfile, programPath, run } from "./cli";

interface Threads {
  threads: { name: string; allocations: number; allocated_bytes: number }[];
}

interface Churn {
  allocations: number;
  sites: {
    function: string;
    allocations: number;
    allocated_bytes: number;
    advice: { text: string } | null;
    sizes: { allocations: number }[];
    lifetimes: { allocations: number }[];
  }[];
}

function workersPage(): string {
  run("c++", "-O1", "-g", "-pthread", "-o", "workers", programPath("workers.cpp"));
  cairn("run", "-o", "workers.cairn", "./workers");
  return report("workers.cairn");
}

export function moreViewTests() {
  inBrowsers("lists the threads, and the lines of one", () =>
    visit(workersPage(), async (page) => {
      await showView(page, "Threads");
      const { threads } = jsonOf<Threads>(await offered(page, "Table"));
      assert.deepEqual(
        await column(page, "thread").allTextContents(),
        threads.map(({ name }) => name),
      );
      assert.deepEqual(
        await figures(page.locator("tbody")),
        threads.flatMap((thread) => [thread.allocated_bytes, thread.allocations]),
      );
      await page.locator("tbody tr", { hasText: "<b>'s" }).click();
      assert.deepEqual(await figures(page.locator(".detail")), [5000 * 777]);
      assert.equal(jsonOf(await offered(page, "Row")).allocated_bytes, 5000 * 777);
    }),
  );

  inBrowsers("shows sizes, lifetimes and advice as cairn churn does", () =>
    visit(workersPage(), async (page) => {
      await showView(page, "Sizes and lifetimes");
      const churn = jsonOf<Churn>(await offered(page, "Table"));
      assert.deepEqual(await figures(page.locator(".total")), [churn.allocations]);
      assert.deepEqual(
        await figures(page.locator("tbody")),
        churn.sites.flatMap((site) => [site.allocations, site.allocated_bytes]),
      );
      const [first] = churn.sites;
      const row = page.locator("tbody tr").first();
      assert.deepEqual(await wholeNames(row.locator(".place")), ["collect()"]);
      assert.equal(
        (await row.locator(".advice").innerText()).toLowerCase(),
        first.advice?.text.toLowerCase(),
      );
      await row.click();
      for (const [name, buckets] of Object.entries({
        Sizes: first.sizes,
        Lifetimes: first.lifetimes,
      })) {
        assert.ok(buckets.length > 0);
        assert.deepEqual(
          await figures(page.getByRole("list", { name })),
          buckets.map(({ allocations }) => allocations),
        );
      }
      await press(page, "Show its stacks");
      assert.equal(jsonOf(await offered(page, "Row")).allocated_objects, first.allocations);
    }),
  );

  inBrowsers("says how to record what a profile lacks", () =>
    visit(report(massifProfile()), async (page) => {
      const views = await page.locator("nav option:enabled").allTextContents();
      assert.ok(views.length > 0);
      for (const view of views) {
        await showView(page, view);
        assert.match(await page.locator(".empty").innerText(), /Record with cairn run /);
      }
    }),
  );
}
