// The headline figures, as in `cairn summary`.
import type { ComponentChildren } from "preact";
import { formatBytes, formatShare, formatTicks } from "../format";
import { Figure } from "./controls";
import { goTo, hasTimeline, usePage } from "./page";

export function Tile(props: {
  label: string;
  figure: ComponentChildren;
  /** A link that leads to who is behind the figure. */
  next?: false | [title: string, onClick: () => void];
  children?: ComponentChildren;
}) {
  return (
    <section class="card tile" aria-label={props.label}>
      <h2>{props.label}</h2>
      {props.next && (
        <button type="button" class="link small" onClick={props.next[1]}>
          {props.next[0]}
        </button>
      )}
      <strong>{props.figure}</strong>
      <p>{props.children}</p>
    </section>
  );
}

function useTime(snapshot: number): string {
  const { data, process } = usePage();
  const [unit] = data.timeUnits;
  return formatTicks(process.timeline.at[unit][snapshot], unit);
}

function Peak() {
  const page = usePage();
  const { words, process, moment } = page;
  const { peakBytes, peakTotalBytes, peakSnapshot, isPeakVouchedFor } = process.totals;
  const time = useTime(peakSnapshot ?? 0);
  const hasStacks = process.timeline.stackBytes[peakSnapshot ?? 0] > 0;
  return (
    <Tile
      label={isPeakVouchedFor ? `Peak ${words.heap}` : "Most after GC"}
      figure={<Figure value={peakBytes} />}
      next={!!moment && moment.kind !== "peak" && ["Who holds it", () => goTo(page, "peak")]}
    >
      {peakBytes > 0 &&
        (hasTimeline(page) ? <b>at {time}</b> : <span>The one moment that is known</span>)}
      {!isPeakVouchedFor && <span>The true peak may be higher or lower</span>}
      {peakTotalBytes > peakBytes && (
        <span>
          <Figure value={peakTotalBytes} /> with overhead{hasStacks && " and stacks"}
        </span>
      )}
    </Tile>
  );
}

function Allocated() {
  const { words, process, update } = usePage();
  const { allocated, shortLivedBlocks } = process.totals;
  if (!allocated) {
    return (
      <Tile label="Allocated" figure={<span class="zero">Not recorded</span>}>
        This format has live bytes only
      </Tile>
    );
  }
  return (
    <Tile
      label="Allocated"
      figure={<Figure value={allocated.bytes} />}
      next={
        allocated.blocks > 0 && [
          "Who allocates",
          () => update({ view: "flame", measure: "allocated", focus: "" }),
        ]
      }
    >
      <Figure value={allocated.blocks} unit="count" noun={words.allocation} />
      {!!shortLivedBlocks && (
        <span>{formatShare(shortLivedBlocks, allocated.blocks)} short-lived</span>
      )}
    </Tile>
  );
}

function End() {
  const page = usePage();
  const { data, words, process, moment } = page;
  const { liveAtEnd, keptByRuntime } = process.totals;
  const last = process.timeline.heapBytes.length - 1;
  const time = useTime(last);
  if (!liveAtEnd) {
    return last < 0 ? null : (
      <Tile label="Last snapshot" figure={<Figure value={process.timeline.heapBytes[last]} />}>
        at {time}
      </Tile>
    );
  }
  const live = process.isRunning ? "Live now" : "Live at exit";
  return (
    <Tile
      label={data.subject === "pages" ? "Still mapped" : live}
      figure={<Figure value={liveAtEnd.bytes} />}
      next={
        liveAtEnd.bytes > 0 &&
        hasTimeline(page) &&
        moment?.kind !== "exit" && ["Who left it", () => goTo(page, "exit")]
      }
    >
      <Figure value={liveAtEnd.blocks} unit="count" noun={words.block} />
      {!!keptByRuntime?.bytes && (
        <span>
          the runtime keeps <Figure value={keptByRuntime.bytes} /> more
        </span>
      )}
    </Tile>
  );
}

function Resident() {
  const { resident } = usePage().process.totals;
  if (!resident) return null;
  const parts = resident.parts
    .toSorted((a, b) => b[1] - a[1])
    .map(([name, bytes]) => `${name} ${formatBytes(bytes)}`);
  return (
    <Tile
      label="Peak resident"
      figure={<data value={resident.bytes}>{formatBytes(resident.bytes)}</data>}
    >
      {parts.slice(0, 2).map((part) => (
        <span key={part} title={parts.join("\n")}>
          {part}
        </span>
      ))}
    </Tile>
  );
}

export const Figures = () => (
  <div class="tiles">
    <Peak />
    <End />
    <Allocated />
    <Resident />
  </div>
);
