import assert from "node:assert/strict";
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { it } from "node:test";
import { expectSummary, inBrowsers, visit } from "./browser";
import { cairn, shop, shopProfile, summaryOf, tryCairn } from "./cli";

/** A browser that notes what it was asked to open. */
function fakeBrowser() {
  writeFileSync("browser", '#!/bin/sh\nprintf %s "$1" >opened\n', { mode: 0o755 });
  return { BROWSER: "./browser" };
}

export function commandTests() {
  it("names the page after the profile, and opens it", () => {
    const { status, stderr } = tryCairn(["report", "--open", shopProfile()], fakeBrowser());
    assert.deepEqual([status, stderr], [0, "cairn: wrote shop.html\n"]);
    assert.equal(readFileSync("opened", "utf8"), realpathSync("shop.html"));
    assert.equal(cairn("report", "-o", "-", shopProfile()), readFileSync("shop.html", "utf8"));
  });

  it("keeps the licences of what it bundles", () => {
    const page = cairn("report", "-o", "-", shopProfile());
    assert.match(page, /^preact\n\nThe MIT License/m);
    assert.match(page, /^uplot\n\nThe MIT License/m);
  });

  inBrowsers("opens a run's page, and exits as the program did", () => {
    const words = ["run", "--open", "-o", "run.cairn", "sh", "-c", `${shop()}; exit 7`];
    assert.equal(tryCairn(words, fakeBrowser()).status, 7);
    assert.equal(readFileSync("opened", "utf8"), realpathSync("run.html"));
    return visit("run.html", (page) => expectSummary(page, summaryOf("run.cairn")));
  });

  it("only warns if there is no browser", () => {
    for (const BROWSER of ["./no-such-browser", "false"]) {
      const { status, stderr } = tryCairn(["run", "--open", "-o", "true.cairn", "true"], {
        BROWSER,
      });
      assert.equal(status, 0);
      assert.match(stderr, /wrote true\.html\ncairn: warning: .*set BROWSER/);
    }
  });

  it("refuses bad input, and never overwrites a profile", () => {
    const before = readFileSync(shopProfile());
    for (const [words, message] of [
      [["missing.cairn"], /missing\.cairn/],
      [[shopProfile(), "-o", shopProfile()], /would overwrite/],
      [[shopProfile(), "-o", "nowhere/page.html"], /nowhere/],
      [[shopProfile(), "-o", "-", "--open"], /--open needs a file/],
    ] as const) {
      const { status, stderr } = tryCairn(["report", ...words]);
      assert.equal(status, 2);
      assert.match(stderr, message);
    }
    assert.deepEqual(readFileSync(shopProfile()), before);
  });
}
