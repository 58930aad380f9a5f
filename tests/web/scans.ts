// The three views of a scan, against their commands.
import assert from "node:assert/strict";
import {
  column,
  figures,
  inBrowsers,
  offered,
  region,
  report,
  settle,
  showView,
  type,
  visit,
} from "./browser";
import { cairn, jsonOf, mayTrace, programPath, run } from "./cli";

type Fields = Record<string, number>;
type Listing = Fields & { sites: Fields[]; arenas: Fields[] };

interface Owner {
  name: string;
  retained_bytes: number;
  retained_blocks: number;
  owns: Owner[];
}

function holdings(): string {
  run("cc", "-g", "-o", "holdings", programPath("holdings.c"));
  return "./holdings";
}

function scannedPage(): string {
  cairn("run", "--scan", "-o", "holdings.cairn", holdings());
  return report("holdings.cairn");
}

const fieldsOf = (rows: Fields[], ...names: string[]) =>
  rows.flatMap((row) => names.map((name) => row[name]));

export function scanTests() {
  const options = { skip: !mayTrace() && "Yama forbids scanning" };
  inBrowsers(
    "tells what is lost from what is reachable",
    () =>
      visit(scannedPage(), async (page) => {
        await page.getByRole("button", { name: /lost$/ }).click();
        const leaks = jsonOf<Listing>(await offered(page, "Table"));
        assert.equal(leaks.lost_bytes + leaks.indirect_bytes, 800_000);
        const totals = ["lost_bytes", "lost_blocks", "indirect_bytes", "indirect_blocks"];
        assert.deepEqual(
          (await figures(page.locator(".tiles"))).slice(0, 5),
          fieldsOf([leaks], ...totals, "reachable_bytes"),
        );
        assert.deepEqual(
          await figures(page.locator("tbody")),
          fieldsOf(leaks.sites, "lost_bytes", "lost_blocks", "through_bytes", "indirect_bytes"),
        );
        await page.locator("tbody tr").first().click();
        assert.match(
          await page.getByRole("list", { name: "Stack" }).innerText(),
          /push.*lose_list/s,
        );
      }),
    options,
  );

  inBrowsers(
    "shows the owners of either scan as a tree",
    () =>
      visit(scannedPage(), async (page) => {
        await showView(page, "Owners");
        // The keys for the peak and the exit. A busy machine may have had no time for the first scan.
        for (const key of ["p", "e"]) {
          await type(page, key);
          // Close every root, from the last up.
          const open = page.locator('.owner[style*=": 0em"] [aria-label="Open"]');
          while ((await open.count()) > 0) await open.last().click();
          const { owners } = jsonOf<{ owners: Owner[] }>(await offered(page, "Tree"));
          const amountsOf = (some: Owner[]) =>
            some.flatMap((owner) => [owner.retained_bytes, owner.retained_blocks]);
          assert.deepEqual(await figures(page.locator("tbody")), amountsOf(owners));
          await page.locator("tbody tr").first().click();
          await settle(page);
          assert.deepEqual(
            await figures(page.locator("tbody")),
            amountsOf([owners[0], ...owners[0].owns, ...owners.slice(1)]),
          );
        }
        assert.match(await column(page, "owner").first().innerText(), /^g_cache/);
        assert.equal((await figures(column(page, "retained")))[0], 2_400_000);
      }),
    options,
  );

  inBrowsers(
    "shows who pins the resident pages",
    () =>
      visit(`${scannedPage()}#view=resident&at=exit`, async (page) => {
        const json = jsonOf<Listing>(await offered(page, "Table"));
        assert.ok(json.trimmable_bytes > 0);
        assert.deepEqual(
          await figures(page.locator(".tiles")),
          fieldsOf([json], "resident_bytes", "live_bytes", "free_bytes", "trimmable_bytes"),
        );
        assert.deepEqual(
          await figures(region(page, "Resident pages").locator("tbody")),
          fieldsOf(json.sites, "pinned_bytes", "resident_bytes", "live_bytes"),
        );
        assert.deepEqual(
          await figures(region(page, "Arenas")),
          fieldsOf(json.arenas, "live_bytes", "resident_bytes", "free_bytes", "trimmable_bytes"),
        );
        assert.ok((await page.locator("main").innerText()).includes(String(json.advice)));
      }),
    options,
  );

  inBrowsers(
    "does not take a scan that failed for one without leaks",
    () => {
      run("sh", "-c", `cairn run --scan -o killed.cairn ${holdings()} die; test $? -gt 128`);
      return visit(report("killed.cairn"), async (page) => {
        assert.doesNotMatch(await page.locator(".tiles").innerText(), /lost/);
        await showView(page, "Lost blocks");
        assert.match(await page.locator(".empty").innerText(), /It is not known.*killed/s);
        assert.deepEqual(await figures(page.locator("main")), []);
      });
    },
    options,
  );
}
