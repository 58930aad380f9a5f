import { useMemo } from "preact/hooks";
import { formatCount, formatDuration } from "../format";
import { commandFor } from "../model/commands";
import { Command } from "./command";
import { Figure } from "./controls";
import { Tile } from "./figures";
import { usePage } from "./page";
import { Sparkline } from "./sparkline";
import { Table, type TableColumn, useSorted } from "./table";

export function ProcessesView() {
  const { data, process, update } = usePage();
  const { processes, combined } = data;
  const amount = (
    id: string,
    title: string,
    bytesOf: (row: number) => number | undefined,
  ): TableColumn => ({
    id,
    title,
    kind: "number",
    priority: id === "peak" ? undefined : "middle",
    sortKey: (row) => bytesOf(row) ?? -1,
    cell: (row) => {
      const bytes = bytesOf(row);
      return bytes === undefined ? "" : <Figure value={bytes} />;
    },
  });
  const columns: TableColumn[] = [
    { id: "number", title: "#", kind: "number", sortKey: (row) => -row, cell: (row) => row + 1 },
    {
      id: "pid",
      title: "Pid",
      priority: "low",
      kind: "number",
      cell: (row) => <span class="muted">{processes[row].pid}</span>,
    },
    {
      id: "parent",
      title: "Parent",
      priority: "low",
      kind: "number",
      cell: (row) => <span class="muted">{processes[row].parentPid || ""}</span>,
    },
    amount("peak", "Peak", (row) => processes[row].totals.peakBytes),
    amount("allocated", "Allocated", (row) => processes[row].totals.allocated?.bytes),
    amount("end", "Live at end", (row) => processes[row].totals.liveAtEnd?.bytes),
    {
      id: "command",
      title: "Command",
      kind: "text",
      sortKey: (row) => processes[row].command,
      cell: (row) => (
        <span class="name" title={processes[row].command}>
          {processes[row].command}
        </span>
      ),
    },
    {
      id: "ending",
      title: "Ending",
      priority: "middle",
      kind: "narrow",
      cell: (row) => (
        <span class={processes[row].wasKilled ? "small killed" : "small muted"}>
          {processes[row].ending}
        </span>
      ),
    },
    {
      id: "life",
      title: "When it ran",
      priority: "middle",
      kind: "narrow",
      cell: (row) => {
        const { timeline, startMicroseconds } = processes[row];
        const ticks = timeline.at.time.map((microseconds) => startMicroseconds + microseconds);
        return (
          <Sparkline
            unit="time"
            ticks={ticks}
            bytes={timeline.heapBytes}
            end={combined?.microseconds}
          />
        );
      },
    },
  ];
  const [rows, order] = useSorted(
    useMemo(() => [...processes.keys()], [processes]),
    columns,
    "peak",
  );
  return (
    <>
      {combined && (
        <div class="together">
          <Tile
            label="Combined peak"
            figure={
              <>
                about <Figure value={combined.peakBytes} />
              </>
            }
          >
            <b>at {formatDuration(combined.peakMicroseconds)}</b>
            <span>{formatCount(processes.length, "process")}</span>
          </Tile>
          <section class="card curves" aria-label="All processes over time">
            <Sparkline unit="time" ticks={[...combined.levels.keys()]} bytes={combined.levels} />
            <p class="muted small">
              <span>0</span>
              <span>All heaps together. What a fork inherits counts twice.</span>
              <span>{formatDuration(combined.microseconds)}</span>
            </p>
          </section>
        </div>
      )}
      <section class="card processes">
        <Table
          label="Processes"
          rows={rows}
          columns={columns}
          order={order}
          selected={processes.indexOf(process)}
          onSelect={(row) => update({ process: String(row + 1), view: "overview" })}
        />
        <Command label="Processes" line={`${commandFor(data, process, "summary")} --json`} />
      </section>
    </>
  );
}
