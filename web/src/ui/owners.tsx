// Who keeps how much alive, as in `cairn owners`.
import { useMemo, useState } from "preact/hooks";
import type { ScanData } from "../data";
import { formatCount, formatShare } from "../format";
import { childrenOf, firstOpen, type OwnerRow, ownerRows } from "../model/owners";
import { Command } from "./command";
import { Bar, Empty, Figure } from "./controls";
import { usePage } from "./page";
import { ScanPicker, scanCommand, WithScan } from "./scan";
import { Table, type TableColumn } from "./table";

const MOST_INDENTS = 12;

function Owners({ scan }: { scan: ScanData }) {
  const page = usePage();
  const { owners } = scan;
  const children = useMemo(() => childrenOf(owners), [owners]);
  const [open, setOpen] = useState(() => firstOpen(owners, children));
  const rows = ownerRows(owners, children, open);
  const whole = owners[0].bytes;
  const bytesOf = (row: number) => (rows[row].rest ?? owners[rows[row].owner]).bytes;
  const toggle = (row: number) => {
    const { owner, rest } = rows[row];
    const next = new Set(open);
    if (!rest && !next.delete(owner)) next.add(owner);
    setOpen(next);
  };
  const label = ({ owner, rest }: OwnerRow) => {
    if (rest) return <span class="muted">{formatCount(rest.count)} smaller</span>;
    const { name, member, source, caller, isShared, childCount } = owners[owner];
    return (
      <>
        {childCount > 0 && (
          <span class="twisty" role="img" aria-label={open.has(owner) ? "Open" : "Closed"} />
        )}
        {member && <span class="muted">{member}: </span>}
        <span class="name" title={name}>
          {name}
        </span>{" "}
        <span class="source">{source}</span>
        {caller && <span class="muted small"> · called by {caller}</span>}
        {isShared && <span class="muted small"> · other roots lead here too</span>}
      </>
    );
  };
  const columns: TableColumn[] = [
    {
      id: "retained",
      title: "Retained",
      kind: "number",
      cell: (row) => <Figure value={bytesOf(row)} />,
    },
    {
      id: "share",
      title: "Share",
      kind: "number",
      priority: "middle",
      cell: (row) => formatShare(bytesOf(row), whole),
    },
    {
      id: "blocks",
      title: `${page.words.block}s`,
      kind: "number",
      priority: "middle",
      cell: (row) =>
        !rows[row].rest && <Figure value={owners[rows[row].owner].blocks} unit="count" />,
    },
    {
      id: "bar",
      title: "",
      kind: "narrow",
      priority: "middle",
      cell: (row) => <Bar share={bytesOf(row) / whole} colour="accent" />,
    },
    {
      id: "owner",
      title: "Owner",
      kind: "text",
      cell: (row) => (
        <div class="owner" style={{ marginLeft: `${Math.min(rows[row].depth, MOST_INDENTS)}em` }}>
          {label(rows[row])}
        </div>
      ),
    },
  ];
  return (
    <section class="card" aria-label="Owners">
      <div class="toolbar">
        <h2>Kept alive {scan.when}</h2>
        <span class="aside total">
          <Figure value={whole} /> in all. Click a row for what it leads to.
        </span>
        <ScanPicker />
      </div>
      {rows.length === 0 ? (
        <Empty>Nothing was reachable.</Empty>
      ) : (
        <Table label="Owners" rows={[...rows.keys()]} columns={columns} onSelect={toggle} />
      )}
      <Command label="Tree" line={scanCommand(page, "owners")} />
    </section>
  );
}

export function OwnersView() {
  const { data, process } = usePage();
  return (
    <WithScan label="Owners" question="who keeps the memory alive" hasPicker>
      {(scan) => <Owners key={`${data.processes.indexOf(process)}.${scan.point}`} scan={scan} />}
    </WithScan>
  );
}
