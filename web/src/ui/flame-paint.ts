import { formatCount } from "../format";
import type { Box, Frame } from "../model/flame";
import { largest } from "../model/sites";
import { cssValue } from "./hooks";

export const ROW_PIXELS = 22;
const PADDING = 6;
const LEAST_LETTERS = 4;

export interface Look {
  labelOf: (frame: Frame) => string;
  amountOf: (frame: Frame) => string;
  hasSearch: boolean;
  isDifference: boolean;
}

/** Drops the outermost namespaces first, and only then the end. */
function fitted(label: string, letters: number): string {
  let rest = label;
  while (rest.length > letters) {
    const scope = /^[\w$]+(<>)?(::|\.(?![^.]*\+0x|so\b))/.exec(rest);
    if (!scope) return `${rest.slice(0, letters - 1)}…`;
    rest = rest.slice(scope[0].length);
  }
  return rest;
}

/** A colour, and how much of it lies over the plain one. */
function tintOf(frame: Frame, { hasSearch, isDifference }: Look): [string, number] {
  if (isDifference) {
    const change = frame.value - frame.before;
    const strength = change === 0 ? 0 : 0.25 + (0.75 * Math.abs(change)) / frame.width;
    // A search fades the rest, so that what it finds still shows which way it went.
    const fading = hasSearch && frame.foundWidth === 0 ? 0.25 : 1;
    return [change > 0 ? "flame-grew" : "flame-shrank", strength * fading];
  }
  if (hasSearch) {
    // A frame of which little matches is paler.
    const share = frame.foundWidth / frame.width;
    return ["flame-found", share > 0 ? 0.3 + 0.7 * share : 0];
  }
  if (frame.kind === "root" || frame.kind === "unknown") return ["flame-plain", 0];
  // Neighbours differ a little, and a function keeps its shade.
  return [`flame-${frame.kind}`, 0.8 + ((Math.abs(frame.key) * 7) % 11) * 0.02];
}

export function paint(canvas: HTMLCanvasElement, boxes: Box[], width: number, look: Look) {
  const height = largest(boxes.map(({ row, crowd }) => row + (crowd ? 2 : 1))) * ROW_PIXELS;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${cssValue("mono")}`;
  context.textBaseline = "middle";
  context.textRendering = "optimizeSpeed"; // Without ligatures.
  const letterPixels = context.measureText("m").width;
  const colours = new Map<string, string>();
  const use = (name: string, opacity: number) => {
    if (!colours.has(name)) colours.set(name, cssValue(name));
    context.fillStyle = colours.get(name) ?? "";
    context.globalAlpha = opacity;
  };

  // A gap would read as the caller's own memory.
  for (const { row, crowd } of boxes) {
    if (!crowd) continue;
    const top = (row + 1) * ROW_PIXELS;
    use("flame-plain", 1);
    context.fillRect(Math.round(crowd.x), top, Math.round(crowd.width) - 1, ROW_PIXELS - 1);
    const label = `${formatCount(crowd.count)} smaller`;
    if (label.length * letterPixels + 2 * PADDING > crowd.width) continue;
    use("muted", 1);
    context.fillText(label, crowd.x + PADDING, top + ROW_PIXELS / 2);
  }

  const focus = boxes.find(({ isAbove }) => !isAbove)?.frame;
  for (const { frame, row, x, width: pixels, isAbove, elided } of boxes) {
    const [tint, strength] = elided ? ["flame-plain", 0] : tintOf(frame, look);
    const left = Math.round(x);
    const inner = Math.max(1, Math.round(x + pixels) - left - 1);
    context.beginPath();
    context.roundRect(left, row * ROW_PIXELS, inner, ROW_PIXELS - 1, inner > 8 ? 3 : 0);
    use("flame-plain", 1);
    context.fill();
    use(tint, isAbove ? strength * 0.3 : strength);
    context.fill();
    const letters = Math.floor((inner - PADDING - 2) / letterPixels);
    if (letters < LEAST_LETTERS) continue;
    const label = elided ? `⋯ ${formatCount(elided, "frame")}` : look.labelOf(frame);
    // The amount goes where there is room for it, and is not repeated down a chain of calls. The
    // focus always has it.
    const amount = look.amountOf(frame);
    const room = letters - amount.length - 3;
    const isRepeated = frame.parent !== null && amount === look.amountOf(frame.parent);
    const hasAmount = frame === focus || !(elided || isRepeated || label.length > room);
    const middle = (row + 0.5) * ROW_PIXELS;
    use("text", isAbove ? 0.65 : 1);
    context.fillText(fitted(label, hasAmount ? room : letters), left + PADDING, middle);
    if (!hasAmount) continue;
    use("text", 0.8);
    context.fillText(amount, left + inner - PADDING - amount.length * letterPixels, middle);
  }
}
