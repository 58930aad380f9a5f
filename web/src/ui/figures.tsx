// The headline figures, as in `cairn summary`.
import type { ComponentChildren } from "preact";
import { formatBytes, formatExactBytes } from "../format";
import { Figure, MeasuredBytes } from "./controls";
import { hasTimeline, timeOf, usePage } from "./page";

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
  const page = usePage();
  return timeOf(page, snapshot, page.data.timeUnits[0]);
}

function Peak() {
  const page = usePage();
  const { words, process, moment, update } = page;
  const { peakBytes, peakTotalBytes, peakSnapshot, doubtfulPeakTitle } = process.totals;
  const time = useTime(peakSnapshot ?? 0);
  const hasStacks = process.timeline.stackBytes[peakSnapshot ?? 0] > 0;
  return (
    <Tile
      label={doubtfulPeakTitle ?? `Peak ${page.data.isAttached ? "since the attach" : words.heap}`}
      figure={<Figure value={peakBytes} />}
      next={!!moment && moment.kind !== "peak" && ["Who holds it", () => update({ at: "peak" })]}
    >
      {peakBytes > 0 &&
        (hasTimeline(page) ? <b>at {time}</b> : <span>The one moment that is known</span>)}
      {doubtfulPeakTitle && (
        <span>
          {process.isSingleMoment
            ? "The peak is not known"
            : "The true peak may be higher or lower"}
        </span>
      )}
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
  const { allocated } = process.totals;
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
          () => update({ view: "flame", measure: "allocated" }),
        ]
      }
    >
      <Figure value={allocated.blocks} unit="count" noun={words.allocation} />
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
    return last < 0 || process.isSingleMoment ? null : (
      <Tile label="Last snapshot" figure={<Figure value={process.timeline.heapBytes[last]} />}>
        at {time}
      </Tile>
    );
  }
  const scan = process.scans.all[process.scans.last ?? -1];
  const end = process.isRunning ? "Live now" : "Live at exit";
  const live = data.isAttached ? "New and still live" : end;
  return (
    <Tile
      label={data.subject === "pages" ? "Still mapped" : live}
      figure={<Figure value={liveAtEnd.bytes} />}
      next={
        liveAtEnd.bytes > 0 &&
        hasTimeline(page) &&
        moment?.kind !== "exit" && [
          process.isRunning || data.isAttached ? "Who holds these" : "Who left it",
          () => page.update({ at: "exit" }),
        ]
      }
    >
      <Figure value={liveAtEnd.blocks} unit="count" noun={words.block} />
      {scan?.failure === "" && data.subject !== "java" && (
        <button type="button" class="link" onClick={() => page.update({ view: "leaks" })}>
          {scan.isLowerBound && "at least "}
          <Figure value={scan.total.lost.bytes + scan.total.indirect.bytes} /> lost
        </button>
      )}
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
  const parts = resident.parts.toSorted((a, b) => b[1] - a[1]);
  const exactParts = parts.map(([name, bytes]) => `${name} ${formatExactBytes(bytes)}`).join("\n");
  return (
    <Tile label="Peak resident" figure={<MeasuredBytes value={resident.bytes} />}>
      {parts.length === 0 && "Older blocks included"}
      {parts.slice(0, 2).map(([name, bytes]) => (
        <span key={name} title={exactParts}>
          {name} {formatBytes(bytes)}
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
