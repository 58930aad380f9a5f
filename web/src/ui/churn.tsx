// The lines that allocate most often, with their blocks' sizes and lifetimes, as in `cairn churn`.
import type { Bucket, ChurnData, ChurnLine } from "../data";
import { capitalized, formatBytes, formatCount, formatLifetime, formatShare } from "../format";
import { commandFor } from "../model/commands";
import { largest } from "../model/sites";
import { Command } from "./command";
import { Absent, Bar, Figure, Name, Place } from "./controls";
import { Notice } from "./notices";
import { describeMeasure, selectableRows, usePage } from "./page";
import { Panel, SitesLink } from "./panel";
import { Table, type TableColumn } from "./table";

function Histogram(props: {
  title: string;
  summary: string;
  buckets: Bucket[];
  format: (value: number) => string;
}) {
  const { title, buckets, format } = props;
  const highest = largest(buckets.map(({ count }) => count));
  return (
    <section>
      <h3>{title}</h3>
      <p class="muted small">{capitalized(props.summary)}</p>
      <ul class="shares" aria-label={title}>
        {buckets.map(({ least, most, count, error }) => (
          <li key={least}>
            <span class="label">
              {least === most ? format(least) : `${format(least)} to ${format(most)}`}
            </span>
            <data value={count} title={error > 0 ? `±${formatCount(error)}` : undefined}>
              {error > 0 && "~"}
              {formatCount(count)}
            </data>
            <Bar share={count / highest} colour="accent" />
          </li>
        ))}
      </ul>
    </section>
  );
}

function ChurnPanel({ line }: { line: ChurnLine }) {
  const { code } = usePage().data;
  return (
    <Panel title={<Place code={code} place={line.place} />}>
      <section>
        {line.advice && <p>{capitalized(line.advice)}.</p>}
        <SitesLink place={line.place} measure="allocations" />
      </section>
      <Histogram title="Sizes" summary={line.sizeText} buckets={line.sizes} format={formatBytes} />
      <Histogram
        title="Lifetimes"
        summary={line.lifetimeText}
        buckets={line.lifetimes}
        format={formatLifetime}
      />
    </Panel>
  );
}

function ChurnTable({ churn }: { churn: ChurnData }) {
  const page = usePage();
  const { data, process, item } = page;
  const { lines, allocations, otherPlaces, otherAllocations } = churn;
  const columns: TableColumn[] = [
    {
      id: "allocations",
      title: "Allocations",
      kind: "number",
      cell: (row) => (
        <b>
          <Figure value={lines[row].blocks} unit="count" />
        </b>
      ),
    },
    {
      id: "share",
      title: "Share",
      kind: "number",
      priority: "middle",
      cell: (row) => formatShare(lines[row].blocks, allocations),
    },
    {
      id: "allocated",
      title: "Allocated",
      kind: "number",
      priority: "middle",
      cell: (row) => <Figure value={lines[row].bytes} />,
    },
    {
      id: "code",
      title: "Code",
      kind: "text",
      cell: (row) => {
        const { place, type, sizeText, lifetimeText, advice } = lines[row];
        return (
          <>
            <div class="holder">
              <Place code={data.code} place={place} />
              {type !== 0 && (
                <div class="context">
                  as <Name code={data.code} name={type} />
                </div>
              )}
            </div>
            <p class="remark">Sizes: {sizeText}</p>
            <p class="remark">Lifetimes: {lifetimeText}</p>
            {advice && <p class="remark advice">{capitalized(advice)}</p>}
          </>
        );
      },
    },
  ];
  const footer = otherPlaces > 0 && {
    allocations: <Figure value={otherAllocations} unit="count" />,
    share: formatShare(otherAllocations, allocations),
    code: `in ${formatCount(otherPlaces, "other place")}`,
  };
  const chosen = lines[item ?? -1];
  return (
    <div class="split">
      <section class="card" aria-label="Sizes and lifetimes">
        <div class="toolbar">
          <h2>Who allocates most often</h2>
          <span class="total">
            <Figure value={allocations} unit="count" /> {describeMeasure(page, "allocations")}
          </span>
          {churn.samples > 0 && (
            <span class="aside">
              Figures with ~ are estimates from {formatCount(churn.samples, "sample")}
            </span>
          )}
        </div>
        <Table
          label="Sizes and lifetimes"
          rows={[...lines.keys()]}
          columns={columns}
          footer={footer}
          {...selectableRows(page, "churn", item ?? undefined)}
        />
        <Command
          label="Table"
          line={`${commandFor(data, process, "churn")} --top=${lines.length}`}
        />
      </section>
      {chosen && <ChurnPanel line={chosen} />}
    </div>
  );
}

export function ChurnView() {
  const { churn } = usePage().process;
  if (!churn) {
    return (
      <Absent label="Sizes and lifetimes" command="cairn run PROGRAM">
        This profile does not count allocations, and so has no sizes or lifetimes.
      </Absent>
    );
  }
  if (churn.lines.length === 0) {
    return <Absent label="Sizes and lifetimes">Nothing was allocated.</Absent>;
  }
  return (
    <>
      {churn.samples === 0 && (
        <Notice label="Counts only">
          This profile has no samples of sizes and lifetimes. <code>cairn run PROGRAM</code> takes
          them of native heap blocks.
        </Notice>
      )}
      <ChurnTable churn={churn} />
    </>
  );
}
