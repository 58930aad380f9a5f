// The selected site, place or type: its size over time, its stack, its callers and callees.
import { useMemo, useState } from "preact/hooks";
import { formatCount, formatShare } from "../format";
import { callTreeOf } from "../model/call-tree";
import { NOWHERE } from "../model/code";
import { historiesOf } from "../model/history";
import { amountsOf, type Moment } from "../model/moments";
import {
  type Column,
  type Grouping,
  type Groups,
  groupsOf,
  largest,
  membersOf,
  type Share,
  sum,
  traceOf,
} from "../model/sites";
import { Figure, IconButton, Name, Place, TypeName } from "./controls";
import { usePage } from "./page";
import { Sparkline } from "./sparkline";
import { Source, Stack } from "./stack";

const MOST_NEIGHBOURS = 6;

/** The properties of a Table whose rows are groups. */
export function useSelection(grouping: Grouping) {
  const { state, update } = usePage();
  const [kind, key] = state.selected.split(".");
  const selected = kind === grouping ? Number(key) : undefined;
  return {
    selected,
    onSelect: (row: number) => update({ selected: row === selected ? "" : `${grouping}.${row}` }),
  };
}

function ShareList(props: { title: string; shares: Share[]; whole: number }) {
  const { code } = usePage().data;
  const { title, shares, whole } = props;
  return (
    <>
      <h4>{title}</h4>
      <ul class="shares" aria-label={title}>
        {shares.slice(0, MOST_NEIGHBOURS).map(({ key, value }) => (
          <li key={key}>
            <Name code={code} name={key} />
            <Figure value={value} />
            <span class="muted">{formatShare(value, whole)}</span>
          </li>
        ))}
        {shares.length === 0 && <li class="muted">None</li>}
        {shares.length > MOST_NEIGHBOURS && (
          <li class="muted">and {formatCount(shares.length - MOST_NEIGHBOURS)} more</li>
        )}
      </ul>
    </>
  );
}

function Neighbours(props: { place: number; weights: Column; measure: string }) {
  const { data, process, state } = usePage();
  const { weights } = props;
  const name = data.code.places.name[props.place];
  const { total, callers, callees } = useMemo(
    () => callTreeOf(data.code, process.sites, state.libraries).neighboursOf(name, weights),
    [data, process, state.libraries, name, weights],
  );
  return (
    <section>
      <h3>
        <Figure value={total} /> {props.measure} through <Name code={data.code} name={name} />
      </h3>
      <ShareList title="Callers" shares={callers} whole={total} />
      <ShareList title="Callees" shares={callees} whole={total} />
    </section>
  );
}

/** Over a range in which the members changed: how far each site went the same way. */
function changeOf(moment: Moment, members: number[]) {
  if (!moment.start) return null;
  const { bytes } = amountsOf(moment);
  const total = sum(members.map((site) => bytes[site]));
  if (total === 0) return null;
  const weights = bytes.map((change) => Math.max(0, change * Math.sign(total)));
  return { total, weights, measure: total > 0 ? "gained" : "freed" };
}

function Panel(props: { groups: Groups; groupKey: number; members: number[]; moment: Moment }) {
  const { groups, groupKey, members, moment } = props;
  const { data, words, process, unit, update } = usePage();
  const { code } = data;
  const { sites, counts, timeline } = process;
  const [history] = useMemo(
    () => historiesOf(process, groups, [groupKey]),
    [process, groups, groupKey],
  );
  const over = (column: Column) => sum(members.map((site) => column[site]));

  const isLive = over(moment.live.bytes) > 0 || !data.hasCounts;
  const change = useMemo(() => changeOf(moment, members), [moment, members]);
  const { weights, measure } =
    change ??
    (isLive
      ? { weights: moment.live.bytes, measure: "live" }
      : { weights: counts.allocatedBytes, measure: "allocated" });
  const site = members.reduce((a, b) => (weights[b] > weights[a] ? b : a));
  const trace = traceOf(sites, site);
  const [picked, pick] = useState(NOWHERE);
  const place = trace.includes(picked) ? picked : sites.blamed[site];
  const ticks = timeline.at[unit];
  return (
    <aside class="card detail" aria-label="Selection">
      <div class="toolbar">
        <h2>
          {groups.grouping === "type" ? (
            <TypeName code={code} name={groupKey} />
          ) : (
            <Place code={code} place={sites.blamed[site]} />
          )}
        </h2>
        <IconButton icon="close" label="Close" onClick={() => update({ selected: "" })} />
      </div>
      <section>
        <dl>
          {change && (
            <div>
              <dt>Change</dt>
              <dd>
                <Figure value={change.total} isChange />
              </dd>
            </div>
          )}
          <div>
            <dt>Live</dt>
            <dd>
              <Figure value={over(moment.live.bytes)} />
              {data.hasCounts && (
                <Figure value={over(moment.live.blocks)} unit="count" noun={words.block} />
              )}
            </dd>
          </div>
          <div>
            <dt>Most in a snapshot</dt>
            <dd>
              <Figure value={largest(history.map((bytes) => bytes ?? 0))} />
            </dd>
          </div>
          {data.hasCounts && (
            <div>
              <dt>Allocated</dt>
              <dd>
                <Figure value={over(counts.allocatedBytes)} />
                <Figure value={over(counts.allocatedBlocks)} unit="count" noun={words.block} />
              </dd>
            </div>
          )}
        </dl>
        {ticks.at(-1) !== 0 && (
          <Sparkline
            unit={unit}
            ticks={ticks}
            bytes={history}
            marked={[moment, moment.start ?? moment].map(({ snapshot }) => ticks[snapshot])}
          />
        )}
      </section>
      {trace.length > 0 && (
        <section>
          <h3>
            {members.length === 1
              ? "Stack"
              : `${change ? "The most changed" : "The largest"} of ${formatCount(members.length, "stack")}`}
            {sites.type[site] !== 0 && (
              <>
                , allocating <Name code={code} name={sites.type[site]} />
              </>
            )}
          </h3>
          <Stack code={code} trace={trace} chosen={place} onChoose={pick} />
          <Source code={code} place={place} />
        </section>
      )}
      {place !== NOWHERE && <Neighbours place={place} weights={weights} measure={measure} />}
    </aside>
  );
}

export function Detail() {
  const { process, state, moment } = usePage();
  const selection = useMemo(() => {
    const [, grouping, key] = /^(site|line|type)\.(\d+)$/.exec(state.selected) ?? [];
    if (!grouping) return null;
    const groups = groupsOf(process.sites, grouping as Grouping);
    return { groups, groupKey: Number(key), members: membersOf(groups, Number(key)) };
  }, [process, state.selected]);
  if (!moment || !selection || selection.members.length === 0) return null;
  return <Panel key={state.selected} {...selection} moment={moment} />;
}
