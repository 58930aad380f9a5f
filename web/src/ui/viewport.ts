import { parsePair } from "../state";
import type { Page } from "./page";

/** The stretch of the run that is in sight. */
export class Viewport {
  readonly from: number;
  readonly to: number;
  readonly ticks: number[];
  private readonly end: number;

  constructor(private readonly page: Page) {
    this.ticks = page.process.timeline.at[page.unit];
    this.end = Math.max(1, this.ticks.at(-1) ?? 0);
    const zoom = parsePair(page.state.zoom);
    [this.from, this.to] = zoom && zoom[0] < zoom[1] && zoom[1] <= this.end ? zoom : [0, this.end];
  }

  get isZoomed() {
    return this.to - this.from < this.end;
  }

  /** From 0 at the left to 1 at the right. */
  placeOf(ticks: number) {
    return (ticks - this.from) / (this.to - this.from);
  }

  styleAt(ticks: number) {
    return { left: `${100 * this.placeOf(ticks)}%` };
  }

  shows(ticks: number) {
    return ticks >= this.from && ticks <= this.to;
  }

  show(from: number, to: number, gesture?: string) {
    const range = [Math.max(0, Math.floor(from)), Math.min(this.end, Math.ceil(to))];
    const isPart = range[0] < range[1] && range[1] - range[0] < this.end;
    this.page.update({ zoom: isPart ? range.join("-") : "" }, gesture);
  }

  zoom(factor: number, around: number) {
    this.show(around - (around - this.from) / factor, around + (this.to - around) / factor, "zoom");
  }
}
