import type { BaselineData } from "../data";
import { formatTicks } from "../format";
import { largest } from "../model/sites";
import { Swatch } from "./controls";
import { usePage } from "./page";
import { Sparkline } from "./sparkline";

const MOST_REPEATABLE_FIRST = ["instructions", "bytes", "time"] as const;

/** The baseline's heap and this one's, to one scale, if they have an axis in common. */
export function BothCurves({ baseline }: { baseline: BaselineData }) {
  const { data, process } = usePage();
  const curves = [baseline.timeline, process.timeline];
  const unit = MOST_REPEATABLE_FIRST.find(
    (known) =>
      baseline.timeUnits.includes(known) &&
      data.timeUnits.includes(known) &&
      curves.every(({ at }) => at[known].at(-1)),
  );
  if (!unit) return null;
  const end = largest(curves.flatMap(({ at }) => at[unit]));
  const most = largest(curves.flatMap(({ heapBytes }) => heapBytes));
  return (
    <section class="card curves" aria-label="Both heaps over time">
      {curves.map(({ at, heapBytes }, side) => (
        <Sparkline
          key={side}
          unit={unit}
          ticks={at[unit]}
          bytes={heapBytes}
          end={end}
          most={most}
        />
      ))}
      <p class="muted small">
        <span>0</span>
        <span>
          <span class="swatch dashed" /> Baseline <Swatch colour="accent" /> This run
        </span>
        <span>{formatTicks(end, unit)}</span>
      </p>
    </section>
  );
}
