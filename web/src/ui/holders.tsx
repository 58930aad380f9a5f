// Who holds the memory at the chosen moment, or what grew over the chosen range.
import { useMemo } from "preact/hooks";
import { capitalized, formatCount, formatShare } from "../format";
import { sitesCommand } from "../model/commands";
import { hasMeasure, isOfWholeRun, type Measure, unitOf } from "../model/measures";
import type { Moment } from "../model/moments";
import { hasTypes } from "../model/selection";
import { groupsOf, largest, membersOf, type Share, sharesOf, sum, sumBy } from "../model/sites";
import { useBands } from "./bands";
import { Command } from "./command";
import { Bar, CodeOrType, Empty, Figure, Name, Place, TypeName } from "./controls";
import { Detail } from "./detail";
import { describeMeasure, describeMoment, hasTimeline, selectableRows, usePage } from "./page";
import { Table, type TableColumn } from "./table";

const MOST_HOLDERS = 12;
const MOST_SHARES = 2;

/** "called by parse 80%, load 15%". */
function Shares({ word, shares, whole }: { word: string; shares: Share[]; whole: number }) {
  const { code } = usePage().data;
  const shown = shares.filter(({ value }) => value >= whole / 100).slice(0, MOST_SHARES);
  if (shown.length === 0) return null;
  return (
    <span class={word === "as" ? "types" : undefined}>
      {word}
      {shown.map(({ key, value }, index) => (
        <span key={key}>
          {index === 0 ? " " : ", "}
          <Name code={code} name={key} />
          {value < whole * 0.99 && ` ${formatShare(value, whole)}`}
        </span>
      ))}
    </span>
  );
}

/** What a holder allocates, how, and for whom. Over a range, of the sites that went its way. */
function Context({ members, by }: { members: number[]; by: "line" | "type" }) {
  const { data, process, amounts, measure } = usePage();
  const { sites, counts } = process;
  const values = amounts[measure];
  const sign = Math.sign(sum(members.map((site) => values[site])));
  const counted = members.filter((site) => Math.sign(values[site]) === sign);
  const whole = sign * sum(counted.map((site) => values[site]));
  const shares = (word: string, nameOf: (site: number) => number) => (
    <Shares
      word={word}
      shares={sharesOf(counted, nameOf, values).map(({ key, value }) => ({
        key,
        value: sign * value,
      }))}
      whole={whole}
    />
  );
  const functionIn = (places: number[]) => (site: number) => data.code.places.name[places[site]];
  if (by === "type") return <div class="context">{shares("in", functionIn(sites.blamed))}</div>;
  return (
    <div class="context">
      {counted.every((site) => counts.keptByRuntime[site]) && (
        <span>the system library's own, and no leak</span>
      )}
      {shares("as", (site) => sites.type[site])}
      {shares("calls", functionIn(sites.via))}
      {shares("called by", functionIn(sites.caller))}
    </div>
  );
}

function HolderTable({ moment }: { moment: Moment }) {
  const page = usePage();
  const { data, words, sites, amounts, measure, scope, row, update } = page;
  const { by, bands } = useBands();
  const isChange = moment.range !== null;
  const [inBytes, inBlocks]: Measure[] = isOfWholeRun(measure)
    ? ["allocated", "allocations"]
    : ["live", "blocks"];
  const { groups, bytes, blocks, values, keys } = useMemo(() => {
    const groups = groupsOf(sites, by);
    const [bytes, blocks] = [inBytes, inBlocks].map((id) =>
      sumBy(groups.keys, groups.keyCount, amounts[id]),
    );
    const values = measure === inBytes ? bytes : blocks;
    const keys = [...values.keys()]
      .filter((key) => values[key] !== 0)
      .sort((a, b) => Math.abs(values[b]) - Math.abs(values[a]));
    return { groups, bytes, blocks, values, keys };
  }, [sites, by, amounts, measure]);

  const total = sum(values);
  const rows = keys.slice(0, MOST_HOLDERS);
  const rest = keys.slice(MOST_HOLDERS);
  const longest = largest(rows.map((key) => Math.abs(values[key])));
  const colourOf = (key: number) => {
    if (isChange) return values[key] > 0 ? "grew" : "shrank";
    return bands.find((band) => band.key === key)?.colour ?? "rest";
  };
  const over = (some: number[], column: Float64Array) => sum(some.map((key) => column[key]));
  const amount = (some: number[], column: Float64Array) => {
    const unit = column === bytes ? "bytes" : "count";
    const figure = <Figure value={over(some, column)} unit={unit} isChange={isChange} />;
    return column === values ? <b>{figure}</b> : figure;
  };
  const figuresOf = (some: number[]) => ({
    bytes: amount(some, bytes),
    share: formatShare(over(some, values), total),
    blocks: amount(some, blocks),
  });
  const figure = (id: "bytes" | "share" | "blocks", title: string): TableColumn => ({
    id,
    title,
    kind: "number",
    priority: id === (measure === inBytes ? "bytes" : "blocks") ? undefined : "middle",
    cell: (key) => figuresOf([key])[id],
  });
  const columns: TableColumn[] = [
    figure("bytes", isChange ? "Change" : inBytes),
    ...(isChange ? [] : [figure("share", "Share")]),
    ...(hasMeasure(data, inBlocks) ? [figure("blocks", `${words.block}s`)] : []),
    {
      id: "bar",
      title: "",
      kind: "narrow",
      cell: (key) => <Bar share={Math.abs(values[key]) / longest} colour={colourOf(key)} />,
    },
    {
      id: "holder",
      title: by === "type" ? "Type" : "Code",
      kind: "text",
      cell: (key) => (
        <div class="holder">
          {by === "type" ? (
            <TypeName code={data.code} name={key} />
          ) : (
            <Place code={data.code} place={key} />
          )}
          <Context members={membersOf(groups, key, scope.sites)} by={by} />
        </div>
      ),
    },
  ];
  const footer = rest.length > 0 && {
    ...figuresOf(rest),
    holder: (
      <button type="button" class="link" onClick={() => update({ view: "sites", group: by })}>
        in {formatCount(rest.length, by === "type" ? "other type" : "other place")}
      </button>
    ),
  };
  return (
    <div class="split">
      <section class="card" aria-label="Holders">
        <div class="toolbar">
          <h2>
            {isOfWholeRun(measure)
              ? capitalized(describeMeasure(page))
              : `${isChange ? "What grew" : "Held"} ${describeMoment(page, moment)}`}
          </h2>
          <span class="aside total">
            <Figure value={total} unit={unitOf(measure)} isChange={isChange} /> in all
          </span>
          {hasTypes(sites) && !hasTimeline(page) && <CodeOrType />}
        </div>
        {rows.length === 0 ? (
          <Empty>
            {isChange ? "Nothing changed" : "There is nothing"}
            {scope.sites && " in these stacks"} {describeMeasure(page, inBytes)}.
          </Empty>
        ) : (
          <Table
            label="Holders"
            rows={rows}
            columns={columns}
            footer={footer}
            {...selectableRows(page, by, row?.key)}
          />
        )}
        <Command label="Table" line={sitesCommand(data, page, { grouping: by })} />
      </section>
      <Detail />
    </div>
  );
}

export function Holders() {
  const { moment, lack } = usePage();
  if (moment && !lack) return <HolderTable moment={moment} />;
  return (
    <section class="card">
      <Empty>{lack}</Empty>
    </section>
  );
}
