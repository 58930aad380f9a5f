import assert from "node:assert/strict";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Page } from "playwright-core";
import {
  expectSummary,
  inBrowsers,
  offered,
  pointAtFrame,
  press,
  report,
  status,
  visit,
  wholeNames,
} from "./browser";
import { cairn, jsonOf, programPath, run, SOURCE, summaryOf } from "./cli";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--'$(false)";

async function expectNoMarkup(page: Page) {
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
}

export function limitTests() {
  inBrowsers("keeps a hostile path, argument, mark and source line as text", () => {
    const file = `${HOSTILE}.c`;
    const line = `int main(void) { cairn_mark("${HOSTILE}"); return !malloc(5000); }`;
    const isNew = mkdirSync(dirname(file), { recursive: true });
    if (isNew) writeFileSync(file, `#include <stdlib.h>\n#include <cairn/cairn.h>\n${line}\n`);
    run("cc", "-g", "-fno-builtin", `-I${SOURCE}/include`, "-o", "hostile", file);
    cairn("run", "-o", "hostile.cairn", "./hostile", HOSTILE);
    return visit(report("--source", "hostile.cairn", `--ignore-fn=${HOSTILE}`), async (page) => {
      await page.locator("tbody tr").first().click();
      assert.equal(
        await page.locator("h1").innerText(),
        `./hostile '${HOSTILE.replace("'", `'\\''`)}'`,
      );
      assert.equal(await page.locator(".mark span").getAttribute("title"), HOSTILE);
      assert.ok(
        (await page.locator("tbody .source").first().getAttribute("title"))?.endsWith(`${file}:3`),
      );
      assert.equal(await page.locator('.listing [aria-current="true"]').innerText(), `3${line}`);
      assert.ok((await page.locator(".warning").innerText()).includes(HOSTILE));
      await expectNoMarkup(page);
      assert.equal(jsonOf(await offered(page, "Row")).live_bytes, 5000);
    });
  });

  inBrowsers("keeps a hostile function, and bytes that are no text, as text", () => {
    const snapshot =
      "snapshot=0\ntime=9\nmem_heap_B=64\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=peak";
    const tree = `n1: 64 (heap allocation functions)\n n0: 64 0x10: ${HOSTILE}\xff\x1b (a.c:1)`;
    writeFileSync(
      "hostile.massif",
      `desc: x\ncmd: ${HOSTILE}\ntime_unit: i\n${snapshot}\n${tree}\n`,
      "latin1",
    );
    const shown = `${HOSTILE}\\xff\\x1b`;
    return visit(`${report("hostile.massif")}#names=whole`, async (page) => {
      assert.deepEqual(await wholeNames(page.locator("tbody")), [shown]);
      await expectNoMarkup(page);
      await press(page, "Flame graph");
      await page.getByLabel("Search").fill(HOSTILE);
      assert.deepEqual(await status(page), [64, 64]);
      assert.equal(jsonOf(await offered(page, "Matches")).live_bytes, 64);
      assert.equal((await pointAtFrame(page, 1, 0.5)).name, shown);
      await expectNoMarkup(page);
    });
  });

  inBrowsers("opens a million stacks, keeps every total, and says what it pruned", () => {
    run("cc", "-g", "-o", "many", programPath("many_stacks.c"));
    cairn("run", "--max-stacks=2000000", "-o", "many.cairn", "./many");
    const name = report("many.cairn");
    assert.ok(statSync(name).size < 5e6);
    return visit(name, async (page) => {
      assert.match(
        await page.locator(".notice").first().innerText(),
        /1,048,576 of 1,048,577 stacks end in \(pruned\)/,
      );
      await expectSummary(page, summaryOf("many.cairn"));
      await press(page, "Flame graph");
      assert.deepEqual(await pointAtFrame(page, 2, 0.5), { name: "branch", value: 24 * 2 ** 20 });
      assert.deepEqual(await pointAtFrame(page, 2, 0.99), { name: "one_large", value: 1000003 });
    });
  });
}
