// Which pages are resident, and who pins them, as in `cairn resident`.
import type { ScanData } from "../data";
import { sum } from "../model/sites";
import { Command } from "./command";
import { Absent, Figure } from "./controls";
import { Tile } from "./figures";
import { Notice } from "./notices";
import { usePage } from "./page";
import {
  type ScannedColumn,
  ScannedPanel,
  ScannedTable,
  ScanPicker,
  scanCommand,
  WithScan,
} from "./scan";
import { Table, type TableColumn } from "./table";

function Arenas({ arenas }: Pick<ScanData, "arenas">) {
  const titles = { live: "Live", resident: "Resident", free: "Free", trimmable: "Trimmable" };
  const columns: TableColumn[] = [
    ...(["live", "resident", "free", "trimmable"] as const).map(
      (id): TableColumn => ({
        id,
        title: titles[id],
        kind: "number",
        priority: id === "live" || id === "resident" ? "middle" : undefined,
        cell: (row) => <Figure value={arenas[row][id]} />,
      }),
    ),
    { id: "arena", title: "Arena", kind: "text", cell: (row) => (row === 0 ? "main" : `#${row}`) },
  ];
  return (
    <section class="card" aria-label="Arenas">
      <div class="toolbar">
        <h2>malloc's arenas</h2>
      </div>
      <Table label="Arenas" rows={[...arenas.keys()]} columns={columns} firstRows={8} />
    </section>
  );
}

function Resident({ scan }: { scan: ScanData }) {
  const page = usePage();
  const { total, arenas, pages, residentLines } = scan;
  const pinned: ScannedColumn = { id: "pinned", title: "Pinned", of: (line) => line.pinned };
  const figures: ScannedColumn[] = [
    ...(pages === "resident" ? [] : [pinned]),
    { id: "resident", title: "Resident", of: (line) => line.resident },
    { id: "live", title: "Live", priority: "middle", of: (line) => line.live.bytes },
  ];
  const chosen = residentLines.rows[page.item ?? -1];
  return (
    <>
      <div class="tiles">
        <Tile label="Live and resident" figure={<Figure value={total.resident} />}>
          <span>
            of <Figure value={total.live.bytes} /> live
          </span>
        </Tile>
        {pages === "trimmable" ? (
          <>
            <Tile
              label="Free but resident"
              figure={<Figure value={sum(arenas.map(({ free }) => free))} />}
            >
              in malloc's arenas
            </Tile>
            <Tile
              label="Trimmable"
              figure={<Figure value={sum(arenas.map(({ trimmable }) => trimmable))} />}
            >
              what malloc_trim would give back
            </Tile>
          </>
        ) : (
          <Tile label="Trimmable" figure={<span class="zero">Not known</span>}>
            Only for glibc's malloc, with every block recorded
          </Tile>
        )}
      </div>
      {scan.advice && <Notice label="Advice">{scan.advice}</Notice>}
      <div class="split">
        <section class="card" aria-label="Resident pages">
          <div class="toolbar">
            <h2>Resident {scan.when}</h2>
            <span class="aside">
              {pages !== "resident" && "A line pins the pages that no other line's blocks use"}
            </span>
            <ScanPicker />
          </div>
          <ScannedTable
            label="Resident pages"
            scan={scan}
            lines={residentLines}
            figures={figures}
          />
          <Command label="Table" line={scanCommand(page, "resident")} />
        </section>
        {chosen && <ScannedPanel key={page.item} line={chosen} title="Its largest stack" />}
      </div>
      {arenas.length > 0 && <Arenas arenas={arenas} />}
    </>
  );
}

export function ResidentView() {
  if (usePage().data.subject === "java") {
    return <Absent label="Resident pages">A JVM moves its objects, so none pins a page.</Absent>;
  }
  return (
    <WithScan
      label="Resident pages"
      question="which pages are resident, and who pins them"
      hasPicker
    >
      {(scan) =>
        scan.pages === "unknown" ? (
          <Absent label="Resident pages">This scan could not tell which pages are resident.</Absent>
        ) : (
          <Resident scan={scan} />
        )
      }
    </WithScan>
  );
}
