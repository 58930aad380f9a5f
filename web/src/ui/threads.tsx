// What the threads of each name allocated.
import { useMemo } from "preact/hooks";
import type { ThreadData } from "../data";
import { formatShare } from "../format";
import { commandFor, option } from "../model/commands";
import { sum } from "../model/sites";
import { Command } from "./command";
import { Absent, Bar, Figure, Place } from "./controls";
import { describeMeasure, selectableRows, usePage } from "./page";
import { Panel, ShareList } from "./panel";
import { Table, type TableColumn, useSorted } from "./table";

const ThreadName = ({ thread }: { thread: ThreadData }) =>
  thread.name ? <span class="name">{thread.name}</span> : <span class="muted">Not known</span>;

function ThreadPanel({ thread }: { thread: ThreadData }) {
  const { data, process } = usePage();
  const sites = commandFor(data, process, "sites", data.inputForOneThread);
  // --thread takes a pattern.
  const literal = thread.name.replace(/[\\*?[\]]/g, "\\$&");
  return (
    <Panel title={<ThreadName thread={thread} />}>
      <section>
        {thread.lines.length === 0 ? (
          <p class="muted">The page has no room for this thread's lines.</p>
        ) : (
          <ShareList
            title="The lines that allocated most"
            shares={thread.lines.map(({ place, bytes }) => ({ key: place, value: bytes }))}
            most={thread.lines.length}
            whole={thread.bytes}
            unit="bytes"
            label={(place) => <Place code={data.code} place={place} />}
          />
        )}
      </section>
      {thread.name && (
        <>
          <Command
            label="Row"
            line={`${sites} ${option("--thread", literal)} --sort=allocated --by-line`}
          />
          <section class="muted small">
            For a whole page of this thread, give that <code>--thread</code> to{" "}
            <code>cairn report</code>.
          </section>
        </>
      )}
    </Panel>
  );
}

export function ThreadsView() {
  const page = usePage();
  const { data, process, item } = page;
  const { threads } = process;
  const whole = sum(threads.map(({ bytes }) => bytes));
  const columns: TableColumn[] = [
    {
      id: "allocated",
      title: "Allocated",
      kind: "number",
      sortKey: (row) => threads[row].bytes,
      cell: (row) => <Figure value={threads[row].bytes} />,
    },
    {
      id: "share",
      title: "Share",
      kind: "number",
      priority: "middle",
      cell: (row) => formatShare(threads[row].bytes, whole),
    },
    {
      id: "allocations",
      title: "Allocations",
      kind: "number",
      sortKey: (row) => threads[row].blocks,
      cell: (row) => <Figure value={threads[row].blocks} unit="count" />,
    },
    {
      id: "bar",
      title: "",
      kind: "narrow",
      priority: "middle",
      cell: (row) => <Bar share={threads[row].bytes / threads[0].bytes} colour="accent" />,
    },
    {
      id: "thread",
      title: "Thread",
      kind: "text",
      sortKey: (row) => threads[row].name,
      cell: (row) => <ThreadName thread={threads[row]} />,
    },
  ];
  const all = useMemo(() => [...threads.keys()], [threads]);
  const [rows, order] = useSorted(all, columns, "allocated");
  if (threads.length === 0) {
    return (
      <Absent label="Threads" command="cairn run PROGRAM">
        This profile does not know which threads allocated.
      </Absent>
    );
  }
  const chosen = threads[item ?? -1];
  return (
    <div class="split">
      <section class="card" aria-label="Threads">
        <div class="toolbar">
          <h2>Threads</h2>
          <span class="total">
            <Figure value={whole} /> {describeMeasure(page, "allocated")}
          </span>
          <span class="aside">Threads of one name are one row</span>
        </div>
        <Table
          label="Threads"
          rows={rows}
          columns={columns}
          order={order}
          {...selectableRows(page, "threads", item ?? undefined)}
        />
        <Command label="Table" line={`${commandFor(data, process, "summary")} --json`} />
      </section>
      {chosen && <ThreadPanel thread={chosen} />}
    </div>
  );
}
