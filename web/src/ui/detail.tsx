// The selected row: its size over time, what it is made of, a stack, and a frame's neighbours.
// Like the row, it counts only the sites that the selection's scope leaves.
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../format";
import { NOWHERE, sourceOfFrame } from "../model/code";
import { sitesCommand } from "../model/commands";
import { shownRows } from "../model/folding";
import { historiesOf } from "../model/history";
import { isOfWholeRun, type Measure, unitOf } from "../model/measures";
import type { Moment } from "../model/moments";
import { neighboursOf } from "../model/neighbours";
import type { Row } from "../model/selection";
import { type Column, largest, rowsOf, sharesOf, sum } from "../model/sites";
import { Command } from "./command";
import { Figure, Name, Place, TypeName } from "./controls";
import { usePage } from "./page";
import { Panel, ShareList } from "./panel";
import { Sparkline } from "./sparkline";
import { Source, Stack } from "./stack";

const over = (members: number[], column: Column) => sum(members.map((site) => column[site]));

function Neighbours(props: {
  place: number;
  members: number[];
  measure: Measure;
  isShown: Uint8Array;
}) {
  const { place, members, measure, isShown } = props;
  const { data, words, sites, amounts, moment } = usePage();
  const { code } = data;
  const { total, callers, callees } = useMemo(
    () => neighboursOf(code, sites, isShown, place, members, amounts[measure]),
    [code, sites, isShown, place, members, amounts, measure],
  );
  const label = (key: number) => (
    <span class="place">
      <Name code={code} name={code.places.name[key]} />
      <span class="source">{sourceOfFrame(code, key)}</span>
    </span>
  );
  const look = { whole: moment?.range ? null : total, unit: unitOf(measure), label };
  const noun = {
    live: moment?.range ? "" : "live",
    blocks: `${words.block}s`,
    allocated: "allocated",
    allocations: `${words.allocation}s`,
  }[measure];
  return (
    <section aria-label="Neighbours">
      <h3>
        Of these, <Figure value={total} unit={unitOf(measure)} isChange={!!moment?.range} /> {noun}{" "}
        through <Name code={code} name={code.places.name[place]} />
      </h3>
      <ShareList title="Callers" shares={callers} {...look} />
      <ShareList title="Callees" shares={callees} {...look} />
    </section>
  );
}

function Sizes({ members, moment }: { members: number[]; moment: Moment }) {
  const { data, words, process, amounts, unit, update } = usePage();
  const history = useMemo(() => {
    const keys = process.sites.stack.map(() => 0);
    for (const site of members) keys[site] = 1;
    return historiesOf(process, { grouping: "site", keys, keyCount: 2 }, [1])[0];
  }, [process, members]);
  const most = largest(history.map((bytes) => bytes ?? 0));
  const ticks = process.timeline.at[unit];
  const entry = (title: string, bytes: Column, blocks: Column, isChange = false) => (
    <div data-amount={title}>
      <dt>{title}</dt>
      <dd>
        <Figure value={over(members, bytes)} isChange={isChange} />
        {(title === "Allocated" || data.hasBlocks) && (
          <Figure
            value={over(members, blocks)}
            unit="count"
            noun={words.block}
            isChange={isChange}
          />
        )}
      </dd>
    </div>
  );
  return (
    <section>
      <dl>
        {moment.range && entry("Change", amounts.live, amounts.blocks, true)}
        {entry(moment.range ? "Live at its end" : "Live", moment.live.bytes, moment.live.blocks)}
        <div data-amount="Most">
          <dt>Most in a snapshot</dt>
          <dd>
            <Figure value={most} />
            <button
              type="button"
              class="link small"
              onClick={() => update({ at: String(history.indexOf(most)) })}
            >
              Go there
            </button>
          </dd>
        </div>
        {data.hasCounts &&
          !moment.range &&
          entry("Allocated", amounts.allocated, amounts.allocations)}
      </dl>
      {ticks.at(-1) !== 0 && (
        <Sparkline
          unit={unit}
          ticks={ticks}
          bytes={history}
          marked={[ticks[moment.anchor], ticks[moment.head]]}
        />
      )}
    </section>
  );
}

/** The member that counts most; over a range, in the direction that they went together. */
function leadingSite(members: number[], values: Column): number {
  const sign = Math.sign(over(members, values)) || 1;
  return members.reduce((a, b) => (sign * values[b] > sign * values[a] ? b : a));
}

function RowPanel({ row, moment }: { row: Row; moment: Moment }) {
  const page = usePage();
  const { data, sites, amounts, state } = page;
  const { code } = data;
  const { grouping, members } = row;
  // A row that holds nothing now is still explained by what it allocated.
  const isEmpty = !moment.range && members.every((site) => amounts[page.measure][site] === 0);
  const measure = isEmpty && data.hasCounts ? "allocated" : page.measure;
  const values = amounts[measure];

  // A type has many places, and a place may have many types. A click on one shows its stack.
  const partOf = grouping === "type" ? sites.blamed : sites.type;
  const parts = sharesOf(members, (site) => partOf[site] + 1, values);
  const [pickedPart, pickPart] = useState(-1);
  const inPart = members.filter((site) => partOf[site] === pickedPart);
  const site = leadingSite(inPart.length > 0 ? inPart : members, values);

  const [isUnfolded, unfold] = useState<boolean | null>(null);
  const isFolded = !(isUnfolded ?? state.libraries === "shown");
  const isShown = useMemo(() => shownRows(code, sites.stacks, isFolded), [code, sites, isFolded]);
  const rows = rowsOf(sites, site);
  const [picked, pick] = useState(NOWHERE);
  const isPickShown = rows.some((at) => isShown[at] && sites.stacks.place[at] === picked);
  const place = isPickShown ? picked : sites.blamed[site];

  const stacks = (inPart.length > 0 ? inPart : members).filter((some) => values[some] !== 0).length;
  const superlative = moment.range ? "most changed" : isOfWholeRun(measure) ? "busiest" : "largest";
  return (
    <Panel
      title={
        grouping === "type" ? (
          <TypeName code={code} name={row.key} />
        ) : (
          <Place code={code} place={sites.blamed[site]} />
        )
      }
    >
      <Sizes members={members} moment={moment} />
      {(grouping === "type" || parts.length > 1) && (
        <section>
          <ShareList
            title={`${grouping === "type" ? "Places" : "Types"}${measure === page.measure ? "" : ", by what they allocated"}`}
            shares={parts}
            whole={moment.range ? null : over(members, values)}
            unit={unitOf(measure)}
            label={(key) => (
              <button
                type="button"
                aria-pressed={key - 1 === partOf[site]}
                onClick={() => pickPart(key - 1)}
              >
                {grouping === "type" ? (
                  <Place code={code} place={key - 1} />
                ) : (
                  <TypeName code={code} name={key - 1} />
                )}
              </button>
            )}
          />
        </section>
      )}
      {rows.length > 0 && (
        <section>
          <h3>
            {stacks <= 1 ? "Stack" : `The ${superlative} of ${formatCount(stacks, "stack")}`}
            {sites.type[site] !== 0 && (
              <>
                , allocating <Name code={code} name={sites.type[site]} />
              </>
            )}
          </h3>
          <Stack
            stacks={sites.stacks}
            rows={rows}
            isFolded={isFolded}
            onFold={(is) => unfold(!is)}
            chosen={place}
            onChoose={pick}
          />
          <Source code={code} place={place} />
        </section>
      )}
      {place !== NOWHERE && (
        <Neighbours place={place} members={members} measure={measure} isShown={isShown} />
      )}
      <Command
        label="Row"
        line={sitesCommand(data, page, {
          grouping: grouping === "type" ? "line" : "site",
          order: measure,
          row,
        })}
      />
    </Panel>
  );
}

export function Detail() {
  const { state, moment, row, lack } = usePage();
  if (!moment || !row || lack) return null;
  return <RowPanel key={state.selected} row={row} moment={moment} />;
}
