// Who holds the memory at the chosen moment, or what grew over the chosen range.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount, formatShare } from "../format";
import { NO_BREAKDOWN } from "../model/measures";
import { amountsOf, type Moment } from "../model/moments";
import {
  type Column,
  groupsOf,
  largest,
  membersOf,
  type Share,
  sharesOf,
  sum,
  sumBy,
} from "../model/sites";
import { useBands } from "./bands";
import { Bar, CodeOrType, Empty, Figure, Name, Place, TypeName } from "./controls";
import { Detail, useSelection } from "./detail";
import { describeMoment, hasTimeline, usePage } from "./page";
import { Table, type TableColumn } from "./table";

const MOST_HOLDERS = 12;
const MOST_SHARES = 2;

/** "via parse 80%, load 15%". */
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

/** What a holder allocates, how, and for whom. */
function Context({
  members,
  sizes,
  by,
}: {
  members: number[];
  sizes: Column;
  by: "line" | "type";
}) {
  const { data, process } = usePage();
  const { sites, counts } = process;
  const whole = sum(members.map((site) => sizes[site]));
  const shares = (word: string, nameOf: (site: number) => number) => (
    <Shares word={word} shares={sharesOf(members, nameOf, sizes)} whole={whole} />
  );
  const functionIn = (places: number[]) => (site: number) => data.code.places.name[places[site]];
  if (by === "type") return <div class="context">{shares("in", functionIn(sites.blamed))}</div>;
  return (
    <div class="context">
      {members.every((site) => sizes[site] === 0 || counts.keptByRuntime[site]) && (
        <span>the runtime's own</span>
      )}
      {shares("as", (site) => sites.type[site])}
      {shares("via", functionIn(sites.via))}
      {shares("from", functionIn(sites.caller))}
    </div>
  );
}

function HolderTable({ moment }: { moment: Moment }) {
  const page = usePage();
  const { data, words, process } = page;
  const { by, bands, hasTypes } = useBands();
  const selection = useSelection(by);
  const isChange = moment.start !== null;
  const { groups, sizes, bytes, blocks, keys } = useMemo(() => {
    const groups = groupsOf(process.sites, by);
    const amounts = amountsOf(moment);
    const bytes = sumBy(groups.keys, groups.keyCount, amounts.bytes);
    return {
      groups,
      sizes: amounts.bytes.map(Math.abs),
      bytes,
      blocks: sumBy(groups.keys, groups.keyCount, amounts.blocks),
      keys: [...bytes.keys()]
        .filter((key) => bytes[key] !== 0)
        .sort((a, b) => Math.abs(bytes[b]) - Math.abs(bytes[a])),
    };
  }, [process, by, moment]);

  const total = sum(bytes);
  const rows = keys.slice(0, MOST_HOLDERS).sort((a, b) => bytes[b] - bytes[a]);
  const rest = keys.slice(MOST_HOLDERS);
  const longest = largest(rows.map((key) => Math.abs(bytes[key])));
  const colourOf = (key: number) => {
    if (isChange) return bytes[key] > 0 ? "grew" : "shrank";
    return bands.find((band) => band.key === key)?.colour ?? "rest";
  };
  const over = (some: number[], column: Column) => sum(some.map((key) => column[key]));
  const figures: (TableColumn & { of: (keys: number[]) => ComponentChildren })[] = [
    {
      id: "bytes",
      title: isChange ? "Change" : "Live",
      of: (some: number[]) => (
        <b>
          <Figure value={over(some, bytes)} isChange={isChange} />
        </b>
      ),
      isThere: true,
    },
    {
      id: "share",
      title: "Share",
      of: (some: number[]) => formatShare(over(some, bytes), total),
      isThere: !isChange,
    },
    {
      id: "blocks",
      title: `${words.block}s`,
      of: (some: number[]) => (
        <Figure value={over(some, blocks)} unit="count" isChange={isChange} />
      ),
      isThere: data.hasCounts,
    },
  ]
    .filter(({ isThere }) => isThere)
    .map((figure) => ({ ...figure, kind: "number", cell: (key) => figure.of([key]) }));
  const columns: TableColumn[] = [
    ...figures,
    {
      id: "bar",
      title: "",
      kind: "narrow",
      cell: (key) => <Bar share={Math.abs(bytes[key]) / longest} colour={colourOf(key)} />,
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
          <Context members={membersOf(groups, key)} sizes={sizes} by={by} />
        </div>
      ),
    },
  ];
  const footer = rest.length > 0 && (
    <tr>
      {figures.map(({ id, of }) => (
        <td key={id} class="number">
          {of(rest)}
        </td>
      ))}
      <td />
      <td>
        <button
          type="button"
          class="link"
          onClick={() => page.update({ view: "sites", group: by })}
        >
          in {formatCount(rest.length, by === "type" ? "other type" : "other place")}
        </button>
      </td>
    </tr>
  );
  return (
    <div class="split">
      <section class="card" aria-label="Holders">
        <div class="toolbar">
          <h2>
            {isChange ? "What grew" : "Held"} {describeMoment(page, moment)}
          </h2>
          <span class="aside total">
            <Figure value={total} isChange={isChange} /> in all
          </span>
          {hasTypes && !hasTimeline(page) && <CodeOrType />}
        </div>
        {rows.length === 0 ? (
          <Empty>
            {isChange ? "Nothing changed in this range." : "Nothing is live at this moment."}
          </Empty>
        ) : (
          <Table label="Holders" rows={rows} columns={columns} footer={footer} {...selection} />
        )}
      </section>
      <Detail />
    </div>
  );
}

export function Holders() {
  const { moment } = usePage();
  if (moment) return <HolderTable moment={moment} />;
  return (
    <section class="card">
      <Empty>{NO_BREAKDOWN}</Empty>
    </section>
  );
}
