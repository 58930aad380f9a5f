import { after, describe } from "node:test";
import { baselineTests } from "./baseline";
import { closeBrowser } from "./browser";
import { commandTests } from "./command";
import { formatTests } from "./formats";
import { jvmTests } from "./jvm";
import { limitTests } from "./limits";
import { nativeTests } from "./native";

describe("cairn report", () => {
  after(closeBrowser);
  describe("on a native profile", nativeTests);
  describe("on other kinds of profile", formatTests);
  describe("on a JVM", jvmTests);
  describe("with a baseline", baselineTests);
  describe("on hostile and huge profiles", limitTests);
  describe("as a command", commandTests);
});
