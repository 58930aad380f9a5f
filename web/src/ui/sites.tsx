// HPROF's table: live and allocated amounts for each stack and type.
import { useMemo } from "preact/hooks";
import { type AmountUnit, formatCount, formatPercent } from "../format";
import { NOWHERE, search } from "../model/code";
import { NO_BREAKDOWN, NO_COUNTS } from "../model/measures";
import { amountsOf, type Moment } from "../model/moments";
import { type Column, groupsOf, matchingSites, sum, sumBy } from "../model/sites";
import { Empty, Figure, Name, Place, SearchBox, Segments, TypeName, WholeNames } from "./controls";
import { Detail, useSelection } from "./detail";
import { describeMoment, usePage } from "./page";
import { Table, type TableColumn, useSorted } from "./table";

const NOUNS = { site: "site", line: "place", type: "type" };

/** Each amount by group, over the sites that the search finds. */
function useAmounts(moment: Moment) {
  const { data, process, state } = usePage();
  return useMemo(() => {
    const { sites, counts } = process;
    const groups = groupsOf(sites, state.group);
    const matches = search(data.code, state.search);
    const found = matches && matchingSites(sites, matches);
    const { bytes, blocks } = amountsOf(moment);
    const amount = (bySite: Column) => {
      const wanted = found?.map((isFound, site) => isFound * bySite[site]) ?? bySite;
      return { sums: sumBy(groups.keys, groups.keyCount, wanted), whole: sum(bySite) };
    };
    const amounts = {
      live: amount(bytes),
      blocks: amount(blocks),
      allocated: amount(counts.allocatedBytes),
      allocations: amount(counts.allocatedBlocks),
      "short-lived": amount(counts.shortLivedBlocks),
    };
    const all = Object.values(amounts);
    // Rows that tie on the sorted column stay in this order, as in `cairn sites`.
    const rows = [...amounts.live.sums.keys()]
      .filter((key) => all.some(({ sums }) => sums[key] !== 0))
      .sort((a, b) => amounts.allocated.sums[b] - amounts.allocated.sums[a]);
    return { amounts, rows };
  }, [data, process, moment, state.group, state.search]);
}

function useTextColumns(): TableColumn[] {
  const { data, process, state } = usePage();
  const { code } = data;
  const { sites } = process;
  const typeOf = (key: number) => (state.group === "site" ? sites.type[key] : key);
  const placeOf = (key: number) => (state.group === "site" ? sites.blamed[key] : key);
  const type: TableColumn = {
    id: "type",
    title: "Type",
    kind: "text",
    sortKey: (key) => code.names.short[typeOf(key)],
    cell: (key) => <TypeName code={code} name={typeOf(key)} />,
  };
  const place: TableColumn = {
    id: "code",
    title: "Code",
    kind: "text",
    sortKey: (key) => code.names.short[code.places.name[placeOf(key)]],
    cell: (key) => (
      <div class="holder">
        <Place code={code} place={placeOf(key)} />
        {state.group === "site" && sites.caller[key] !== NOWHERE && (
          <div class="context">
            from <Name code={code} name={code.places.name[sites.caller[key]]} />
          </div>
        )}
      </div>
    ),
  };
  if (state.group === "type") return [type];
  return state.group === "site" && sites.type.some(Boolean) ? [type, place] : [place];
}

function SiteTable({ moment }: { moment: Moment }) {
  const page = usePage();
  const { data, words, process, state } = page;
  const { amounts, rows } = useAmounts(moment);
  const selection = useSelection(state.group);
  const isRange = moment.start !== null;
  type Id = keyof typeof amounts;
  const figure = (id: Id, title: string, unit: AmountUnit, isChange = false): TableColumn => ({
    id,
    title,
    kind: "number",
    sortKey: (key) => amounts[id].sums[key],
    cell: (key) => <Figure value={amounts[id].sums[key]} unit={unit} isChange={isChange} />,
  });
  const counted = [
    figure("blocks", `${words.block}s`, "count", isRange),
    figure("allocated", "Allocated", "bytes"),
    { ...figure("allocations", "Allocations", "count"), isMinor: true },
    { ...figure("short-lived", "Short-lived", "count"), isMinor: true },
  ];
  const sortable = [
    figure("live", isRange ? "Change" : "Live", "bytes", isRange),
    ...(data.hasCounts
      ? counted.filter(({ id }) => amounts[id as Id].whole !== 0 || id !== "short-lived")
      : []),
    ...useTextColumns(),
  ];
  const [sorted, order] = useSorted(rows, sortable, "live");

  // Percentages are of whatever the rows are sorted by.
  const ranked = amounts[order.column in amounts ? (order.column as Id) : "live"];
  const running = useMemo(() => {
    let total = 0;
    return sorted.map((key) => {
      total += ranked.sums[key];
      return total;
    });
  }, [sorted, ranked]);
  const percent = (
    id: string,
    title: string,
    part: (key: number, rank: number) => number,
  ): TableColumn => ({
    id,
    title,
    kind: "number",
    isMinor: true,
    cell: (key, rank) => <span class="muted">{formatPercent(part(key, rank), ranked.whole)}</span>,
  });
  const percents = [
    percent("self", "Self", (key) => ranked.sums[key]),
    percent("accumulated", "Accum.", (_, rank) => running[rank]),
  ];

  if (state.group === "type" && !process.sites.type.some(Boolean)) {
    return <Empty>This profile does not know the type of any {words.block}.</Empty>;
  }
  if (rows.length === 0) {
    return (
      <Empty>
        {state.search ? `Nothing matches “${state.search}”.` : "Nothing is live at this moment."}
      </Empty>
    );
  }
  return (
    <>
      <p class="caption" role="status">
        {formatCount(rows.length, NOUNS[state.group])} {state.search && "found "}·{" "}
        <b>
          <Figure value={sum(amounts.live.sums)} isChange={isRange} />
        </b>{" "}
        {!isRange && "live "}
        {describeMoment(page, moment)}
        {!data.hasCounts && ` · ${NO_COUNTS}`}
      </p>
      <Table
        label="Sites"
        rows={sorted}
        columns={isRange ? sortable : [...percents, ...sortable]}
        order={order}
        {...selection}
      />
    </>
  );
}

export function SitesView() {
  const { state, update, moment } = usePage();
  return (
    <div class="split">
      <section class="card" aria-label="Sites">
        <div class="toolbar">
          <Segments
            label="Rows"
            options={{ site: "Stacks", line: "Code", type: "Types" }}
            value={state.group}
            onChange={(group) => update({ group, selected: "" })}
          />
          <WholeNames />
          <SearchBox />
        </div>
        {moment ? <SiteTable moment={moment} /> : <Empty>{NO_BREAKDOWN}</Empty>}
      </section>
      <Detail />
    </div>
  );
}
