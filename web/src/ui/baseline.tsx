// What changed since the baseline: the table of `cairn diff`, and a differential flame graph.
import { useMemo } from "preact/hooks";
import type { BaselineData, Change, Compared, Comparison } from "../data";
import type { AmountUnit } from "../format";
import { diffCommand } from "../model/commands";
import { differenceOf } from "../model/flame";
import { unitOf } from "../model/measures";
import type { Difference } from "../model/selection";
import { largest, masked, sum } from "../model/sites";
import { BothCurves } from "./both-curves";
import { Command } from "./command";
import { Bar, Empty, Figure, Segments } from "./controls";
import { Tile } from "./figures";
import { FlameControls, FlameGraph } from "./flame-graph";
import { Notice } from "./notices";
import { selectableRows, usePage } from "./page";
import { Table, type TableColumn, useSorted } from "./table";

const TITLES: Record<Compared, string> = {
  peak: "Peak",
  leaked: "Live at exit",
  allocated: "Allocated",
  allocations: "Allocations",
};
const FIRST_CHANGES = 6;

function Total({
  title,
  comparison,
  unit,
}: {
  title: string;
  comparison?: Comparison;
  unit: AmountUnit;
}) {
  if (!comparison) {
    return (
      <Tile label={title} figure={<span class="zero">Not recorded</span>}>
        One side has live bytes only
      </Tile>
    );
  }
  const [before, after] = [sum(comparison.before), sum(comparison.after)];
  const percent = (100 * Math.abs(after - before)) / before;
  return (
    <Tile label={title} figure={<Figure value={after - before} unit={unit} isChange />}>
      <span>
        <Figure value={before} unit={unit} /> to <Figure value={after} unit={unit} />
      </span>
      {before > 0 && percent > 0 && (
        <b>
          {after > before ? "+" : "−"}
          {percent.toFixed(percent < 1 ? 2 : 1)}%
        </b>
      )}
    </Tile>
  );
}

function Culprit({ change }: { change: Change }) {
  const { state } = usePage();
  if (change.whole === "") return <span class="muted">{change.short}</span>;
  return (
    <div class="holder">
      <span class="place">
        <span class="name" title={change.whole}>
          {change[state.names]}
        </span>
        <span class="source">{change.source}</span>
      </span>
      <div class="context">
        {change.notes.map(([phrase, name]) => (
          <span key={phrase}>
            {phrase} <span class="name">{name}</span>
          </span>
        ))}
        {change.type.whole && (
          <span class="types instead">
            as <span class="name">{change.type[state.names]}</span>
          </span>
        )}
      </div>
    </div>
  );
}

function Changes({ difference, unit }: { difference: Difference; unit: AmountUnit }) {
  const page = usePage();
  const { state } = page;
  const { changes } = difference.comparison;
  const deltaOf = (row: number) => changes[row].after - changes[row].before;
  const sizeOf = (row: number) => Math.abs(deltaOf(row));
  const all = useMemo(() => [...changes.keys()], [changes]);
  const longest = largest(all.map(sizeOf));
  const side = (id: "before" | "after"): TableColumn => ({
    id,
    title: id,
    priority: "middle",
    kind: "number",
    sortKey: (row) => changes[row][id],
    cell: (row) => <Figure value={changes[row][id]} unit={unit} />,
  });
  const type: TableColumn = {
    id: "type",
    title: "Type",
    priority: "low",
    kind: "text",
    sortKey: (row) => changes[row].type.short,
    cell: (row) => (
      <span class="name" title={changes[row].type.whole}>
        {changes[row].type[state.names]}
      </span>
    ),
  };
  const columns: TableColumn[] = [
    {
      id: "change",
      title: "Change",
      kind: "number",
      sortKey: sizeOf,
      cell: (row) => (
        <b>
          <Figure value={deltaOf(row)} unit={unit} isChange />
        </b>
      ),
    },
    {
      id: "bar",
      title: "",
      kind: "narrow",
      cell: (row) => (
        <Bar share={sizeOf(row) / longest} colour={deltaOf(row) > 0 ? "grew" : "shrank"} />
      ),
    },
    side("before"),
    side("after"),
    {
      id: "how",
      title: "How",
      priority: "middle",
      kind: "narrow",
      cell: (row) => changes[row].how,
    },
    ...(changes.some((change) => change.type.whole) ? [type] : []),
    {
      id: "code",
      title: "Code",
      kind: "text",
      sortKey: (row) => changes[row].short,
      cell: (row) => <Culprit change={changes[row]} />,
    },
  ];
  const [rows, order] = useSorted(all, columns, "change");
  return (
    <Table
      label="Changes"
      rows={rows}
      columns={columns}
      order={order}
      firstRows={FIRST_CHANGES}
      {...selectableRows(page, "change", difference.change ?? undefined)}
    />
  );
}

export function BaselineView(props: { baseline: BaselineData; difference: Difference }) {
  const { baseline, difference } = props;
  const { state, update } = usePage();
  const { comparisons } = baseline;
  const { compared, comparison, change, changeSites } = difference;
  const weights = useMemo(() => {
    const [before, after] = [comparison.before, comparison.after];
    return differenceOf(masked(before, changeSites), masked(after, changeSites), state.widths);
  }, [comparison, changeSites, state.widths]);
  const unit = unitOf(compared);
  const titles = Object.entries(TITLES) as [Compared, string][];
  return (
    <>
      <div class="tiles">
        {titles.map(([name, title]) => (
          <Total key={name} title={title} comparison={comparisons[name]} unit={unitOf(name)} />
        ))}
      </div>
      <BothCurves baseline={baseline} />
      {baseline.sites.pruning && <Notice label="Pruned">{baseline.sites.pruning}</Notice>}
      <section class="card" aria-label="Changes">
        <div class="toolbar">
          <h2>What changed</h2>
          <span class="aside" title={baseline.command}>
            {baseline.command ? (
              <>
                since <span class="name">{baseline.command}</span>
              </>
            ) : (
              "since the baseline"
            )}
          </span>
          <Segments
            label="Compare"
            options={Object.fromEntries(titles.filter(([name]) => name in comparisons))}
            value={compared}
            onChange={(name) => update({ measure: name as Compared })}
          />
        </div>
        {comparison.changes.length === 0 ? (
          <Empty>No changes.</Empty>
        ) : (
          <Changes difference={difference} unit={unit} />
        )}
        <Command label="Table" line={diffCommand(baseline, compared)} />
      </section>
      <section class="card" aria-label="Flame graph">
        <div class="toolbar">
          <Segments
            label="Widths"
            options={{ change: "What changed", size: "Everything" }}
            value={state.widths}
            onChange={(widths) => update({ widths })}
          />
          <FlameControls />
        </div>
        <FlameGraph
          weights={weights}
          unit={unit}
          description={`since the baseline${change === null ? "" : ", in the selected row"}`}
        />
      </section>
    </>
  );
}
