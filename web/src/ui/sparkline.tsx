import type { TimeUnit } from "../data";
import { cornersOf } from "../model/corners";
import type { History } from "../model/history";
import { largest } from "../model/sites";
import { usePage } from "./page";

/** An area over time that fills its box. `marked` is a range of ticks to point out. */
export function Sparkline(props: {
  unit: TimeUnit;
  ticks: number[];
  bytes: History;
  end?: number;
  most?: number;
  marked?: number[];
}) {
  const { ticks, bytes, marked = [] } = props;
  const end = Math.max(1, props.end ?? ticks.at(-1) ?? 0);
  const most = Math.max(1, props.most ?? largest(bytes.map((held) => held ?? 0)));
  const x = (at: number) => ((1000 * at) / end).toFixed(1);
  const known = cornersOf(usePage().data, props.unit, ticks).flatMap(({ at, snapshot }) => {
    const held = bytes[snapshot];
    return held === null ? [] : [{ at, y: (100 - (96 * held) / most).toFixed(1) }];
  });
  if (known.length === 0) return null;
  const line = known.map(({ at, y }) => `${x(at)},${y}`).join(" ");
  return (
    <svg class="sparkline" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`${x(known[0].at)},100 ${line} ${x(known[known.length - 1].at)},100`} />
      <polyline points={line} />
      {marked.map((at, index) => (
        <line key={index} x1={x(at)} x2={x(at)} y1="0" y2="100" />
      ))}
    </svg>
  );
}
