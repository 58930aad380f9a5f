// For bench/report-speed: what each profile's page costs to write, to open and to use.
// Usage: speed.cjs PROFILE...   Fails if the first misses a target.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { closeBrowsers, report, visit } from "./browser";
import { tryCairn } from "./cli";

const MOST_BYTES = 5e6;
const MOST_SECONDS = 1;
const ROUNDS = 3;

async function leastSeconds(action: () => unknown): Promise<number> {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    await action();
    times.push((performance.now() - start) / 1000);
  }
  return Math.min(...times);
}

/** Until a view is drawn, from opening the page on it. */
const secondsToOpen = (name: string, view: string, content: string) =>
  leastSeconds(() =>
    visit(`${name}#view=${view}`, async (page) => {
      await page.locator(content).first().waitFor();
    }),
  );

async function measure(profile: string): Promise<boolean> {
  const name = report(profile);
  const write = await leastSeconds(() => tryCairn(["report", "-o", name, profile]));
  const seconds = {
    write,
    overview: await secondsToOpen(name, "overview", ".chart canvas"),
    flame: await secondsToOpen(name, "flame", ".flame canvas[width]"),
    sites: await secondsToOpen(name, "sites", "tbody tr"),
  };
  const { size } = statSync(name);
  const times = Object.entries(seconds).map(([step, time]) => `${step} ${time.toFixed(2)} s`);
  console.log(`${basename(profile)}: ${(size / 1e6).toFixed(2)} MB, ${times.join(", ")}`);
  return size < MOST_BYTES && Math.max(...Object.values(seconds)) < MOST_SECONDS;
}

async function main([first, ...others]: string[]) {
  if (!(await measure(first))) {
    console.error(`a miss: the targets are ${MOST_BYTES / 1e6} MB and ${MOST_SECONDS} s`);
    process.exitCode = 1;
  }
  for (const profile of others) await measure(profile);
}

main(process.argv.slice(2)).finally(closeBrowsers);
