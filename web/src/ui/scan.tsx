// What the views of a scan share.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ScanData, ScannedLine, ScannedLines } from "../data";
import { formatCount } from "../format";
import { NOWHERE } from "../model/code";
import { commandFor } from "../model/commands";
import { sum } from "../model/sites";
import { Absent, Figure, Name, Place, Segments } from "./controls";
import { Notice } from "./notices";
import { type Page, selectableRows, usePage } from "./page";
import { Panel } from "./panel";
import { Source, Stack } from "./stack";
import { Table, type TableColumn } from "./table";

/** `cairn NAME` on the scan that is shown. */
export function scanCommand({ data, process, scan }: Page, name: string): string {
  const isPeak = scan === process.scans.all[process.scans.peak ?? -1];
  return `${commandFor(data, process, name)} --at=${isPeak ? "peak" : "exit"}`;
}

/** Only if there are two. */
export function ScanPicker() {
  const { process, scan, update } = usePage();
  const { all, peak, last } = process.scans;
  if (last === null || peak === last) return null;
  return (
    <Segments
      label="Scan to show"
      options={{ peak: "Peak", exit: all[last].point === "exit" ? "Exit" : "Last" }}
      value={scan === all[last] ? "exit" : "peak"}
      onChange={(at) => update({ at })}
    />
  );
}

/** Shows its content only for a scan that was made, so that no failure reads as "nothing". */
export function WithScan(props: {
  label: string;
  /** What a scan would tell. */
  question: string;
  hasPicker?: boolean;
  children: (scan: ScanData) => ComponentChildren;
}) {
  const { data, process, scan } = usePage();
  if (!scan) {
    const command = `cairn run ${data.subject === "java" ? "--jvm " : ""}--scan PROGRAM`;
    const lack = process.scans.all.length === 0 ? "no scan" : "no scan of its end";
    return (
      <Absent label={props.label} command={command}>
        This process has {lack}, which would tell {props.question}. A program that is being recorded
        can be scanned by <code>cairn snapshot PID --scan</code>.
      </Absent>
    );
  }
  if (scan.failure) {
    return (
      <>
        {props.hasPicker && (
          <div class="chips">
            <ScanPicker />
          </div>
        )}
        <Absent label={props.label}>
          It is not known {props.question}. The scan at the {scan.point} could not be made:{" "}
          {scan.failure}.
        </Absent>
      </>
    );
  }
  return (
    <>
      {scan.caveats.map((caveat) => (
        <Notice key={caveat} label="Note">
          {caveat}
        </Notice>
      ))}
      {props.children(scan)}
    </>
  );
}

export interface ScannedColumn {
  id: string;
  title: string;
  unit?: "count";
  priority?: "middle";
  of: (line: ScanData["total"]) => number;
}

export function ScannedTable(props: {
  label: string;
  lines: ScannedLines;
  scan: ScanData;
  figures: ScannedColumn[];
}) {
  const { lines, scan, figures } = props;
  const page = usePage();
  const { code } = page.data;
  const { rows, count } = lines;
  const columns: TableColumn[] = [
    ...figures.map(
      ({ id, title, unit, priority, of }): TableColumn => ({
        id,
        title,
        priority,
        kind: "number",
        cell: (row) => <Figure value={of(rows[row])} unit={unit} />,
      }),
    ),
    {
      id: "code",
      title: "Code",
      kind: "text",
      cell: (row) => (
        <div class="holder">
          <Place code={code} place={rows[row].place} />
          <div class="context">
            {rows[row].type !== 0 && (
              <span class="types">
                as <Name code={code} name={rows[row].type} />
              </span>
            )}
            {rows[row].caller !== NOWHERE && (
              <span class="through">
                called by <Place code={code} place={rows[row].caller} />
              </span>
            )}
          </div>
        </div>
      ),
    },
  ];
  const rests = figures.map(({ id, unit, of }) => [
    id,
    <Figure key={id} value={of(scan.total) - sum(rows.map(of))} unit={unit} />,
  ]);
  const footer = count > rows.length && {
    ...Object.fromEntries(rests),
    code: `in ${formatCount(count - rows.length, "other place")}`,
  };
  return (
    <Table
      label={props.label}
      rows={[...rows.keys()]}
      columns={columns}
      footer={footer}
      {...selectableRows(page, page.state.view, page.item ?? undefined)}
    />
  );
}

export function ScannedPanel({ line, title }: { line: ScannedLine; title: string }) {
  const { code } = usePage().data;
  const [isFolded, fold] = useState(true);
  const [place, choose] = useState(line.place);
  const stacks = useMemo(() => {
    const places = [0, ...line.trace.toReversed()];
    return { place: places, callerDistance: places.map(() => 1) };
  }, [line]);
  return (
    <Panel title={<Place code={code} place={line.place} />}>
      <section>
        <h3>{title}</h3>
        <Stack
          stacks={stacks}
          rows={line.trace.map((_, depth) => line.trace.length - depth)}
          isFolded={isFolded}
          onFold={fold}
          chosen={place}
          onChoose={choose}
        />
        <Source code={code} place={place} />
      </section>
    </Panel>
  );
}
