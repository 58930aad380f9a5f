import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import {
  clickWherePointed,
  column,
  expectSummary,
  figures,
  pointAtFrame,
  press,
  region,
  report,
  settle,
  status,
  visit,
} from "./browser";
import { cairn, programPath, run, SOURCE, shop, shopProfile, summaryOf } from "./cli";

const PASTED = join(SOURCE, "../shared/corpus/pasted");

export function formatTests() {
  it("picks among the processes of a tree", () => {
    cairn("run", "-o", "tree.cairn", "sh", "-c", `${shop()} & ls / >/dev/null; wait`);
    const summary = summaryOf("tree.cairn");
    const ls = summaryOf("tree.cairn", "--process=ls");
    return visit(report("tree.cairn"), async (page) => {
      assert.equal(await page.locator("h1").innerText(), "./shop");
      await expectSummary(page, summary);
      await page.getByLabel("Process").selectOption({ index: ls.process - 1 });
      await expectSummary(page, ls);
      await press(page, "Flame graph");
      assert.deepEqual(await status(page), [ls.peak_bytes]);

      await press(page, "Processes");
      assert.deepEqual(await figures(region(page, "Combined peak")), [
        summary.combined?.peak_bytes,
      ]);
      await press(page, "#");
      assert.deepEqual(
        await figures(column(page, "peak")),
        summary.processes.map((process) => process.peak_bytes),
      );
      await page
        .locator("tbody tr")
        .nth(summary.process - 1)
        .click();
      await expectSummary(page, summary);
    });
  });

  it("opens the real Massif's file, and says what it lacks", () => {
    run("valgrind", "--tool=massif", "--massif-out-file=massif.out", shop());
    const summary = summaryOf("massif.out");
    return visit(report("massif.out"), async (page) => {
      await expectSummary(page, summary);
      assert.match(await region(page, "Allocated").innerText(), /Not recorded/);
      const trees = readFileSync("massif.out", "utf8").match(/^heap_tree=(detailed|peak)/gm);
      assert.equal(await page.locator(".dot").count(), trees?.length);
      await page.getByRole("slider").press("ArrowLeft");
      await settle(page);
      assert.match(await region(page, "Holders").innerText(), /^Held at [\d,]+ instructions/);
      await press(page, "Peak");
      await press(page, "Flame graph");
      await page.getByLabel("Search").fill("print_receipt");
      const held = summary.holders.filter((holder) => holder.function.startsWith("print_receipt"));
      assert.deepEqual(await status(page), [summary.holders_heap_bytes, held[0].bytes]);
      const frame = await pointAtFrame(page, 2, 0.1);
      await clickWherePointed(page);
      assert.deepEqual(await pointAtFrame(page, 2, 0.99), frame);
      await page.getByLabel("Measure").selectOption("allocations");
      assert.match(await page.locator(".empty").innerText(), /records live bytes only/);
      await press(page, "Sites");
      await press(page, "Types");
      assert.match(await page.locator(".empty").innerText(), /does not know the type/);
    });
  });

  it("shows only what changed over a range of Massif's snapshots, and by which stack", async () => {
    run("cc", "-g", "-o", "phases", programPath("phases.c"));
    const options = ["--time-unit=B", "--detailed-freq=1", "--massif-out-file=phases.out"];
    run("valgrind", "--tool=massif", ...options, "./phases");
    await visit(`${report("phases.out")}#at=2-22`, async (page) => {
      const rows = region(page, "Holders").locator("tbody tr");
      assert.deepEqual(await figures(rows.locator('[data-column="bytes"]')), [20_000_000]);
      await rows.first().click();
      await settle(page);
      const detail = await page.getByLabel("Selection").innerText();
      assert.match(detail, /Change.*handle_request/s);
      assert.doesNotMatch(detail, /load_config/);
    });
  });

  it("draws over instructions, with the stacks on top", () => {
    cairn("run", "--time-unit=i", "--stacks", "-o", "counted.cairn", shop());
    const summary = summaryOf("counted.cairn");
    return visit(report("counted.cairn"), async (page) => {
      await expectSummary(page, summary);
      await press(page, "Instructions");
      assert.equal(
        await page.getByRole("slider").getAttribute("aria-valuetext"),
        `${summary.peak_time.instructions?.toLocaleString("en-US")} instructions`,
      );
      const [stacks] = await figures(page.locator(".legend li", { hasText: "Stacks" }));
      const [overhead] = await figures(page.locator(".legend li", { hasText: "overhead" }));
      assert.ok(stacks > 0);
      assert.equal(summary.peak_bytes + overhead + stacks, summary.peak_total_bytes);
    });
  });

  it("shows HPROF's one moment by type and by code", () => {
    writeFileSync("hprof.txt", cairn("export", "--format=hprof", shopProfile()));
    const summary = summaryOf("hprof.txt");
    return visit(report("hprof.txt"), async (page) => {
      assert.match(await region(page, "Timeline").innerText(), /a single moment/);
      await press(page, "By code");
      await expectSummary(page, summary);
    });
  });

  it("says so if no snapshot has a tree", () => {
    writeFileSync(
      "flat.massif",
      "desc: (none)\ncmd: ./app\ntime_unit: B\nsnapshot=0\ntime=0\nmem_heap_B=1152\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n",
    );
    return visit(report("flat.massif"), async (page) => {
      // An exact tie, which JavaScript and C++ round differently by default.
      assert.equal(await page.locator(".tile strong").first().innerText(), "1.12 KiB");
      assert.match(cairn("summary", "flat.massif"), /1\.12 KiB/);
      for (const view of ["Overview", "Flame graph", "Sites"]) {
        await press(page, view);
        assert.match(
          await page.locator("main").innerText(),
          /no timeline.*No snapshot of this profile says who/s,
        );
      }
    });
  });

  it("opens reports as people pasted them", {
    skip: !existsSync(PASTED) && `needs ${PASTED}`,
  }, async () => {
    for (const name of readdirSync(PASTED)) {
      const summary = summaryOf(join(PASTED, name));
      await visit(`${report(join(PASTED, name))}#by=line`, async (page) => {
        await expectSummary(page, summary);
        await press(page, "Flame graph");
        assert.deepEqual(await status(page), [summary.holders_heap_bytes]);
      });
    }
  });
}
