// HPROF's table: live and allocated amounts for each stack and type.
import { useMemo } from "preact/hooks";
import { formatCount, formatPercent } from "../format";
import { NOWHERE } from "../model/code";
import { sitesCommand } from "../model/commands";
import { type Distinction, distinctionsAmong } from "../model/lookalikes";
import { hasMeasure, lackOf, type Measure, unitOf } from "../model/measures";
import type { Moment } from "../model/moments";
import { hasTypes } from "../model/selection";
import { groupsOf, sum, sumBy } from "../model/sites";
import { Command } from "./command";
import {
  Empty,
  Figure,
  MeasurePicker,
  Name,
  Place,
  SearchBox,
  Segments,
  TypeName,
  WholeNames,
} from "./controls";
import { Detail } from "./detail";
import { describeMeasure, type Page, selectableRows, usePage } from "./page";
import { Table, type TableColumn, useSorted } from "./table";

const NOUNS = { site: "site", line: "place", type: "type" };

/** Over a range, what the whole run allocated would be beside the point. */
function measuresOf({ data }: Page, moment: Moment): Measure[] {
  const all: Measure[] = ["live", "blocks", "allocated", "allocations"];
  return all.slice(0, moment.range ? 2 : 4).filter((measure) => hasMeasure(data, measure));
}

function useSums(measures: Measure[]) {
  const { sites, amounts, state } = usePage();
  return useMemo(() => {
    const { keys, keyCount } = groupsOf(sites, state.group);
    const by = (measure: Measure) => sumBy(keys, keyCount, amounts[measure]);
    const sums = {
      live: by("live"),
      blocks: by("blocks"),
      allocated: by("allocated"),
      allocations: by("allocations"),
    };
    // Rows that tie on the sorted column stay in this order, as in `cairn sites`.
    const rows = [...sums.live.keys()]
      .filter((key) => measures.some((measure) => sums[measure][key] !== 0))
      .sort((a, b) => sums.allocated[b] - sums.allocated[a]);
    return { sums, rows };
  }, [sites, amounts, state.group]);
}

function SiteContext({ site, distinction }: { site: number; distinction: Distinction }) {
  const { data, sites } = usePage();
  const { code } = data;
  return (
    <div class="context">
      {distinction.places.map((place) => (
        <span key={place} class="through">
          through{" "}
          {code.places.file[place] === 0 ? (
            <Name code={code} name={code.places.name[place]} />
          ) : (
            <Place code={code} place={place} />
          )}
        </span>
      ))}
      {distinction.depth !== null && <span>{formatCount(distinction.depth, "frame")}</span>}
      {sites.caller[site] !== NOWHERE && (
        <span>
          called by <Name code={code} name={code.places.name[sites.caller[site]]} />
        </span>
      )}
      {sites.type[site] !== 0 && (
        <span class="types instead">
          as <Name code={code} name={sites.type[site]} />
        </span>
      )}
    </div>
  );
}

function textColumns(page: Page, distinctionOf: (rank: number) => Distinction): TableColumn[] {
  const { data, sites, state } = page;
  const { code } = data;
  const isBySite = state.group === "site";
  const typeOf = (key: number) => (isBySite ? sites.type[key] : key);
  const placeOf = (key: number) => (isBySite ? sites.blamed[key] : key);
  const type: TableColumn = {
    id: "type",
    title: "Type",
    kind: "text",
    priority: isBySite ? "low" : undefined,
    sortKey: (key) => code.names.short[typeOf(key)],
    cell: (key) => (!isBySite || typeOf(key) !== 0) && <TypeName code={code} name={typeOf(key)} />,
  };
  const place: TableColumn = {
    id: "code",
    title: "Code",
    kind: "text",
    sortKey: (key) => code.names.short[code.places.name[placeOf(key)]],
    cell: (key, rank) => (
      <div class="holder">
        <Place code={code} place={placeOf(key)} />
        {isBySite && <SiteContext site={key} distinction={distinctionOf(rank)} />}
      </div>
    ),
  };
  if (state.group === "type") return [type];
  return isBySite && hasTypes(sites) ? [place, type] : [place];
}

function SiteTable({ moment }: { moment: Moment }) {
  const page = usePage();
  const { data, words, sites, state, measure, scope, row } = page;
  const measures = measuresOf(page, moment);
  const { sums, rows } = useSums(measures);
  const isChange = moment.range !== null;
  const titles = {
    live: isChange ? "Change" : "Live",
    blocks: `${words.block}s`,
    allocated: "Allocated",
    allocations: "Allocations",
  };
  const sortable = [
    ...measures.map(
      (id): TableColumn => ({
        id,
        title: titles[id],
        kind: "number",
        priority: id === measure ? undefined : id === "allocations" ? "low" : "middle",
        sortKey: (key) => Math.abs(sums[id][key]),
        cell: (key) => <Figure value={sums[id][key]} unit={unitOf(id)} isChange={isChange} />,
      }),
    ),
    ...textColumns(page, (rank) => distinctionOf(rank)),
  ];
  const [sorted, order] = useSorted(rows, sortable, measure);
  const distinctionOf = useMemo(
    () => distinctionsAmong(data.code, sites, sorted),
    [data, sites, sorted],
  );

  // Percentages are of whatever the rows are sorted by.
  const ranked = measures.find((id) => id === order.column) ?? measure;
  const running = useMemo(() => {
    let total = 0;
    return sorted.map((key) => {
      total += sums[ranked][key];
      return total;
    });
  }, [sorted, sums, ranked]);
  const percent = (
    id: string,
    title: string,
    part: (key: number, rank: number) => number,
  ): TableColumn => ({
    id,
    title,
    kind: "number",
    priority: "low",
    cell: (key, rank) => (
      <span class="muted">{formatPercent(part(key, rank), running.at(-1) ?? 0)}</span>
    ),
  });
  const percents = [
    percent("self", "Self", (key) => sums[ranked][key]),
    percent("accumulated", "Accum.", (_, rank) => running[rank]),
  ];

  if (state.group === "type" && !hasTypes(sites)) {
    return <Empty>This profile does not know the type of any {words.block}.</Empty>;
  }
  return (
    <>
      <p class="caption" role="status">
        {formatCount(rows.length, NOUNS[state.group])} {scope.search && "found "}·{" "}
        <b>
          <Figure value={sum(sums[measure])} unit={unitOf(measure)} isChange={isChange} />
        </b>{" "}
        {describeMeasure(page)}
        {!data.hasCounts && ` · ${lackOf(data)}`}
      </p>
      {rows.length === 0 ? (
        <Empty>
          {scope.search?.sites.includes(1) === false
            ? `Nothing matches “${scope.search.text}”.`
            : `Nothing ${isChange ? "changed in this range" : "is live at this moment"}.`}
        </Empty>
      ) : (
        <Table
          label="Sites"
          rows={sorted}
          columns={isChange ? sortable : [...percents, ...sortable]}
          order={order}
          {...selectableRows(page, state.group, row?.key)}
        />
      )}
      <Command
        label="Table"
        line={sitesCommand(data, page, { grouping: state.group, order: ranked })}
      />
    </>
  );
}

export function SitesView() {
  const { state, update, moment, lack } = usePage();
  return (
    <div class="split">
      <section class="card" aria-label="Sites">
        <div class="toolbar">
          <MeasurePicker />
          <Segments
            label="Rows"
            options={{ site: "Stacks", line: "Code", type: "Types" }}
            value={state.group}
            onChange={(group) => update({ group, selected: "" })}
          />
          <WholeNames />
          <SearchBox />
        </div>
        {moment && !lack ? <SiteTable moment={moment} /> : <Empty>{lack}</Empty>}
      </section>
      <Detail />
    </div>
  );
}
