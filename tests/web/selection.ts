// Known answers for what a second click shows.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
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
  report,
  settle,
  status,
  type,
  visit,
  wholeNames,
} from "./browser";
import { cairn, jsonOf, once, programPath, run, shopProfile, tryCairn } from "./cli";

const namesakesPage = once(() => {
  const source = programPath("namesakes.c");
  run("cc", "-g", "-c", "-DSECOND", "-o", "second.o", source);
  run("cc", "-g", "-o", "namesakes", source, "second.o");
  cairn("run", "-o", "namesakes.cairn", "./namesakes");
  return report("namesakes.cairn");
});

const editedPage = once(() => {
  copyFileSync(programPath("phases.c"), "edited.c");
  run("cc", "-g", "-o", "edited", "edited.c");
  cairn("run", "-o", "edited.cairn", "./edited");
  writeFileSync("edited.c", `// A new line.\n${readFileSync("edited.c", "utf8")}`);
  // The file system's clock is coarse.
  const later = new Date(Date.now() + 2000);
  utimesSync("edited.c", later, later);
  const { stderr } = tryCairn(["report", "--source", "edited.cairn"]);
  assert.match(stderr, /newer than the program: .*edited\.c/);
  return "edited.html";
});

const list = (page: Page, name: string) => page.getByRole("list", { name, exact: true });

async function search(page: Page, text: string) {
  await page.getByLabel("Search", { exact: true }).fill(text);
  await settle(page);
}

export function selectionTests() {
  inBrowsers("keeps namesakes apart, and lights the line that was searched for", () =>
    visit(`${namesakesPage()}#view=flame`, async (page) => {
      assert.deepEqual(await pointAtFrame(page, 2, 0.2), { name: "helper", value: 5_000_000 });
      assert.deepEqual(await pointAtFrame(page, 2, 0.5), { name: "helper", value: 3_000_000 });
      assert.match(await page.getByRole("tooltip").innerText(), /3,000,000 bytes.*second\.c/s);
      await clickWherePointed(page);
      assert.equal(jsonOf(await offered(page, "Graph")).live_bytes, 3_000_000);
      await search(page, "helper");
      assert.deepEqual(await status(page), [3_000_000, 3_000_000]);
      await press(page, "Zoom out");

      // The call of for_fonts, which is not the first line of main.
      await search(page, "namesakes.c:23");
      assert.deepEqual(await status(page), [11_900_000, 1_000_000]);
      assert.equal(await colourOfFrame(page, 1, 0.5), "pink");
      assert.equal(await colourOfFrame(page, 2, 0.2), "plain");
      await press(page, "Bottom-up");
      await settle(page);
      assert.equal(await colourOfFrame(page, 2, 0.2), "plain");
    }),
  );

  inBrowsers("lights the frame into which a match is folded", () =>
    visit(
      `${report(shopProfile())}#view=flame&measure=allocated&search=_M_emplace_hint_unique`,
      async (page) => {
        const [, found] = await status(page);
        assert.equal(found, jsonOf(await offered(page, "Matches")).allocated_bytes);
        assert.ok(found > 0);
        assert.match((await pointAtFrame(page, 4, 0.05)).name, /^std::map<.*operator\[\]/);
        assert.equal(await colourOfFrame(page, 4, 0.05), "pink");
        assert.equal(await colourOfFrame(page, 3, 0.05), "plain");
      },
    ),
  );

  inBrowsers("gives a deep frame its own amount, and marks the frames that it leaves out", () =>
    visit(`${namesakesPage()}#view=flame`, async (page) => {
      assert.deepEqual(await pointAtFrame(page, 13, 0.96), { name: "descend", value: 900_000 });
      await clickWherePointed(page);
      assert.deepEqual(await status(page), [900_000]);
      await pointAtFrame(page, 1, 0.5);
      assert.match(await page.getByRole("tooltip").innerText(), /^7 frames/);
    }),
  );

  inBrowsers("lists a frame's sites by its path and its measure", () =>
    visit(`${namesakesPage()}#view=flame&measure=leaked`, async (page) => {
      assert.deepEqual(await pointAtFrame(page, 4, 0.88), {
        name: "make_buffer",
        value: 1_000_000,
      });
      await clickWherePointed(page);
      await press(page, "List its sites");
      assert.deepEqual(await figures(column(page, "live")), [1_000_000]);
      assert.match(await page.getByRole("status").innerText(), /at exit/);
      await press(page, "Overview");
      assert.deepEqual(await figures(column(page, "bytes")), [1_000_000]);
      await press(page, "Show every stack");
      assert.deepEqual(await figures(page.locator(".total")), [11_900_000]);
    }),
  );

  inBrowsers("tells rows apart by their outer frames, and narrows the panel with its row", () =>
    visit(`${namesakesPage()}#view=sites&search=make_buffer`, async (page) => {
      const [images, fonts] = await column(page, "code").allInnerTexts();
      assert.match(images, /through\s+for_images/);
      assert.match(fonts, /through\s+for_fonts/);
      await page.getByLabel("Rows").getByText("Code").click();
      await search(page, "for_fonts");
      await page.locator("tbody tr").click();
      assert.equal((await figures(page.locator(".detail")))[0], 1_000_000);
      assert.ok((await wholeNames(list(page, "Stack"))).includes("for_fonts"));
      assert.deepEqual(await figures(list(page, "Callers")), [1_000_000]);

      // A frame that is folded away again cannot stay chosen.
      await page.getByRole("button", { name: /^Show \d+ library frames/ }).click();
      await list(page, "Stack")
        .getByRole("button", { name: /^_start/ })
        .click();
      await page.getByRole("button", { name: /^Fold/ }).click();
      assert.deepEqual(await wholeNames(list(page, "Callers")), ["wrap"]);
      assert.equal((await figures(page.getByLabel("Neighbours")))[0], 1_000_000);
    }),
  );

  inBrowsers("lists the places of a type, and puts the largest change first", () =>
    visit(`${report(shopProfile())}#view=sites`, async (page) => {
      await press(page, "Types");
      await page.locator("tbody tr", { hasText: "std::string" }).first().click();
      const places = jsonOf(await offered(page, "Row")).sites.filter((site) => site.live_bytes > 0);
      assert.ok(places.length > 0);
      assert.deepEqual(
        await figures(list(page, "Places")),
        places.map((site) => site.live_bytes),
      );

      await press(page, "Close");
      await page.getByRole("slider").focus();
      await type(page, "Shift+End");
      for (const [view, id] of [
        ["Sites", "live"],
        ["Overview", "bytes"],
      ]) {
        await press(page, view);
        const changes = await figures(column(page, id));
        assert.ok(changes.length > 2 && changes[0] < 0);
        assert.equal(changes[0], Math.min(...changes));
      }
    }),
  );

  inBrowsers("marks no line of a source that was edited after the build", () =>
    visit(editedPage(), async (page) => {
      await page.locator("tbody tr").first().click();
      assert.match(await page.locator(".detail .warning").innerText(), /edited\.c is newer/);
      assert.equal(await page.locator(".listing div").count(), 9);
      assert.equal(await page.locator('.listing [aria-current="true"]').count(), 0);
    }),
  );
}
