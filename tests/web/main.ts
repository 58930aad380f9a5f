import { after, describe } from "node:test";
import { baselineTests } from "./baseline";
import { closeBrowsers, hasAnyBrowser } from "./browser";
import { commandTests } from "./command";
import { formatTests } from "./formats";
import { jvmTests } from "./jvm";
import { limitTests } from "./limits";
import { moreViewTests } from "./more-views";
import { nativeTests } from "./native";
import { navigationTests } from "./navigation";
import { randomTests } from "./random";
import { scanTests } from "./scans";
import { selectionTests } from "./selection";

// CTest knows this status as a skip. Without one of the browsers, its cases are skipped.
if (!hasAnyBrowser) {
  console.log("skipped: needs Chromium or Firefox");
  process.exit(77);
}

describe("cairn report", () => {
  after(closeBrowsers);
  describe("on a native profile", nativeTests);
  describe("with one selection", selectionTests);
  describe("with random selections", randomTests);
  describe("by keyboard, by history and on small screens", navigationTests);
  describe("on other kinds of profile", formatTests);
  describe("in its further views", moreViewTests);
  describe("on a scan", scanTests);
  describe("on a JVM", jvmTests);
  describe("with a baseline", baselineTests);
  describe("on hostile and huge profiles", limitTests);
  describe("as a command", commandTests);
});
