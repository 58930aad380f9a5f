import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  clickWherePointed,
  column,
  expectSummary,
  figures,
  inBrowsers,
  offered,
  pointAtFrame,
  press,
  region,
  report,
  settle,
  status,
  type,
  visit,
} from "./browser";
import {
  cairn,
  jsonOf,
  massifProfile,
  mayTrace,
  phases,
  programPath,
  run,
  SOURCE,
  shop,
  shopProfile,
  sitesOf,
  summaryOf,
  treeProfile,
} from "./cli";

const PYTHON = "/usr/bin/python3";
const PASTED = join(SOURCE, "../shared/corpus/pasted");

export function formatTests() {
  inBrowsers("picks among the processes of a tree", () => {
    const summary = summaryOf(treeProfile());
    const ls = summaryOf("tree.cairn", "--process=ls");
    return visit(report("tree.cairn"), async (page) => {
      assert.equal(await page.locator("h1").innerText(), "./phases");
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

  inBrowsers("opens the real Massif's file, and says what it lacks", () => {
    const summary = summaryOf(massifProfile());
    return visit(report("massif.out"), async (page) => {
      await expectSummary(page, summary);
      assert.match(await region(page, "Allocated").innerText(), /Not recorded/);
      const trees = readFileSync("massif.out", "utf8").match(/^heap_tree=(detailed|peak)/gm);
      assert.equal(await page.locator(".dot").count(), trees?.length);
      await page.getByRole("slider").press("ArrowLeft");
      await settle(page);
      assert.match(await region(page, "Holders").innerText(), /^Held at [\d,]+ instructions/);
      await type(page, "p");
      await press(page, "Flame graph");
      await page.getByLabel("Search").fill("print_receipt");
      const held = summary.holders.filter((holder) => holder.function.startsWith("print_receipt"));
      assert.deepEqual(await status(page), [summary.holders_heap_bytes, held[0].bytes]);
      const frame = await pointAtFrame(page, 2, 0.1);
      await clickWherePointed(page);
      assert.deepEqual(await pointAtFrame(page, 2, 0.99), frame);
      await page.getByLabel("Measure").selectOption("allocations");
      assert.match(await page.locator(".empty").innerText(), /records live bytes only/);
      await page.getByLabel("Measure").selectOption("live");
      await press(page, "Sites");
      await press(page, "Types");
      assert.match(await page.locator(".empty").innerText(), /does not know the type/);
    });
  });

  inBrowsers(
    "shows only what changed over a range of Massif's snapshots, and by which stack",
    async () => {
      const options = ["--time-unit=B", "--detailed-freq=1", "--massif-out-file=phases.out"];
      run("valgrind", "--tool=massif", ...options, phases());
      await visit(`${report("phases.out")}#at=2-22`, async (page) => {
        const rows = region(page, "Holders").locator("tbody tr");
        assert.deepEqual(await figures(rows.locator('[data-column="bytes"]')), [20_000_000]);
        await rows.first().click();
        await settle(page);
        const detail = await page.getByLabel("Selection").innerText();
        assert.match(detail, /Change.*handle_request/s);
        assert.doesNotMatch(detail, /load_config/);
      });
    },
  );

  inBrowsers("draws over instructions, with the stacks on top", () => {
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

  inBrowsers("shows HPROF's one moment by type and by code", () => {
    writeFileSync("hprof.txt", cairn("export", "--format=hprof", shopProfile()));
    const summary = summaryOf("hprof.txt");
    return visit(report("hprof.txt"), async (page) => {
      assert.match(await region(page, "Timeline").innerText(), /a single moment/);
      await press(page, "By code");
      await expectSummary(page, summary);
    });
  });

  inBrowsers("says so if no snapshot has a tree", () => {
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

  inBrowsers(
    "opens reports as people pasted them",
    async () => {
      for (const name of readdirSync(PASTED)) {
        const summary = summaryOf(join(PASTED, name));
        await visit(`${report(join(PASTED, name))}#by=line`, async (page) => {
          await expectSummary(page, summary);
          await press(page, "Flame graph");
          assert.deepEqual(await status(page), [summary.holders_heap_bytes]);
        });
      }
    },
    { skip: !existsSync(PASTED) && `needs ${PASTED}` },
  );

  inBrowsers(
    "says that an attached profile has only the new blocks, and calls none a leak",
    () => {
      const folder = join(SOURCE, "tests/attach");
      run("cc", "-g", "-Dleak=remember", "-o", "server", join(folder, "programs/server.c"));
      const steps = "serve ./server requests; begin; poke; finish; stop_server";
      run("bash", "-ec", `source "$0"; ${steps}`, join(folder, "attach.sh"));
      return visit(report("out.cairn"), async (page) => {
        const { live_bytes } = sitesOf("out.cairn", "--at=exit");
        assert.equal((await figures(region(page, "New and still live")))[0], live_bytes);
        await press(page, "Who holds these");
        for (const view of ["Flame graph", "Sites", "Overview"]) {
          await press(page, view);
          const text = (await page.locator("main").textContent()) ?? "";
          assert.match(text, /only the blocks made since cairn attached/);
          assert.doesNotMatch(text, /leak|at exit/i);
        }
      });
    },
    { skip: !mayTrace() && "Yama forbids attaching" },
  );

  inBrowsers(
    "shows Python's lines, with their source",
    () => {
      cairn("run", "-o", "python.cairn", PYTHON, programPath("ledger.py"));
      return visit(report("--source", "python.cairn"), async (page) => {
        await expectSummary(page, summaryOf("python.cairn"));
        await page.locator("tbody tr").first().click();
        assert.match(
          await page.locator('.listing [aria-current="true"]').innerText(),
          /bytes\(300\)/,
        );
        const row = jsonOf(await offered(page, "Row"));
        assert.equal((await figures(page.locator(".detail")))[0], row.live_bytes);
        await press(page, "Flame graph");
        assert.equal((await pointAtFrame(page, 1, 0.1)).name, "<module>");
        const frame = await pointAtFrame(page, 2, 0.1);
        await clickWherePointed(page);
        assert.deepEqual(frame, {
          name: "load",
          value: jsonOf(await offered(page, "Graph")).live_bytes,
        });
      });
    },
    { skip: !existsSync(PYTHON) && `needs ${PYTHON}` },
  );

  inBrowsers("does not call a smaller snapshot the peak", () => {
    const snapshot = (number: number, bytes: number, tree: string) =>
      `snapshot=${number}\ntime=${number}\nmem_heap_B=${bytes}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=${tree}\n`;
    const tree = "detailed\nn1: 64 (heap allocation functions)\n n0: 64 0x10: main (a.c:1)";
    const snapshots = snapshot(0, 64, tree) + snapshot(1, 900, "empty");
    writeFileSync("treeless.massif", `desc: x\ncmd: a\ntime_unit: B\n${snapshots}`);
    return visit(`${report("treeless.massif")}#view=flame&measure=peak`, async (page) => {
      assert.match(
        await page.getByRole("status").innerText(),
        /^64 B .*snapshot 0.*below the peak/,
      );
      assert.doesNotMatch(await page.locator("main").innerText(), /at the peak/);
    });
  });

  inBrowsers("calls a pprof profile's one moment no peak", () => {
    cairn("run", "-o", "ls.cairn", "ls", "/");
    cairn("export", "--format=pprof", "--at=exit", "-o", "ls.pb.gz", "ls.cairn");
    return visit(report("ls.pb.gz"), async (page) => {
      assert.doesNotMatch(await page.locator("main").innerText(), /at the peak|Last snapshot/);
    });
  });

  inBrowsers("shows an execution tree's live bytes, and no peak", () => {
    run("valgrind", "--xtree-memory=full", "--xtree-memory-file=tree.ms", "ls", "/");
    const live = Number(/(\d+) curB /.exec(readFileSync("tree.ms", "utf8"))?.[1]);
    return visit(report("tree.ms"), async (page) => {
      assert.deepEqual(await figures(page.locator(".tiles")), [live]);
      assert.deepEqual(await figures(page.locator(".total")), [live]);
      assert.doesNotMatch(await page.locator("main").innerText(), /Peak heap|at the peak/);
    });
  });
}
