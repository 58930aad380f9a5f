import { after, describe } from "node:test";
import { closeBrowser } from "./browser";
import { commandTests } from "./command";
import { formatTests } from "./formats";
import { limitTests } from "./limits";
import { nativeTests } from "./native";

describe("cairn report", () => {
  after(closeBrowser);
  describe("on a native profile", nativeTests);
  describe("on other kinds of profile", formatTests);
  describe("on hostile and huge profiles", limitTests);
  describe("as a command", commandTests);
});
