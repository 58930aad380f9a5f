// What the panels of all views are made of.
import type { ComponentChildren } from "preact";
import { type AmountUnit, formatCount, formatShare } from "../format";
import { type Share, sum } from "../model/sites";
import type { ViewState } from "../state";
import { Figure, IconButton } from "./controls";
import { usePage } from "./page";

export function Panel(props: { title: ComponentChildren; children: ComponentChildren }) {
  const { update } = usePage();
  const close = () => {
    document.querySelector<HTMLElement>('tr[aria-current="true"]')?.focus();
    update({ selected: "" });
  };
  return (
    <aside class="card detail" aria-label="Selection">
      <div class="toolbar">
        <h2>{props.title}</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </div>
      {props.children}
    </aside>
  );
}

/** The largest shares, and a line for the rest. Without `whole` they are changes. */
export function ShareList(props: {
  title: string;
  shares: Share[];
  whole: number | null;
  unit: AmountUnit;
  label: (key: number) => ComponentChildren;
  most?: number;
}) {
  const { title, shares, whole, unit, most = 6 } = props;
  const rest = shares.slice(most);
  const line = (key: number | string, label: ComponentChildren, value: number) => (
    <li key={key}>
      <span class="label">{label}</span>
      <Figure value={value} unit={unit} isChange={whole === null} />
      {whole !== null && <span class="muted">{formatShare(value, whole)}</span>}
    </li>
  );
  return (
    <>
      <h4>{title}</h4>
      <ul class="shares" aria-label={title}>
        {shares.slice(0, most).map(({ key, value }) => line(key, props.label(key), value))}
        {rest.length > 0 &&
          line("rest", `${formatCount(rest.length)} more`, sum(rest.map(({ value }) => value)))}
        {shares.length === 0 && <li class="muted">None</li>}
      </ul>
    </>
  );
}

/** Leads to a line's row among the sites. */
export function SitesLink({ place, ...rest }: { place: number } & Partial<ViewState>) {
  const { update } = usePage();
  const row = { search: "", path: "", selected: `line.${place}` };
  return (
    <button
      type="button"
      class="link"
      onClick={() => update({ view: "sites", group: "line", ...row, ...rest })}
    >
      Show its stacks
    </button>
  );
}
