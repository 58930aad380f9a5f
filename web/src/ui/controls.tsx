// Small parts that several views share.
import type { ComponentChildren } from "preact";
import type { CodeData } from "../data";
import { type AmountUnit, formatBytes, formatExactBytes } from "../format";
import { NOWHERE, sourceOf } from "../model/code";
import type { ViewState } from "../state";
import { NARROW_PIXELS, onKeys } from "./hooks";
import { measureTitles, usePage } from "./page";

export function Segments<Value extends string>(props: {
  label: string;
  options: Partial<Record<Value, string>>;
  value: string;
  onChange: (value: Value) => void;
}) {
  return (
    <fieldset class="segments" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {props.options[value]}
        </button>
      ))}
    </fieldset>
  );
}

export function Check(props: { label: string; isOn: boolean; onChange: (isOn: boolean) => void }) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.isOn}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

export function WholeNames() {
  const { state, update } = usePage();
  return (
    <Check
      label="Whole names"
      isOn={state.names === "whole"}
      onChange={(isOn) => update({ names: isOn ? "whole" : "short" })}
    />
  );
}

export function CodeOrType() {
  const { state, update } = usePage();
  return (
    <Segments
      label="Group by"
      options={{ line: "By code", type: "By type" }}
      value={state.by}
      onChange={(by) => update({ by, selected: "" })}
    />
  );
}

export function MeasurePicker() {
  const page = usePage();
  return (
    <select
      aria-label="Measure"
      value={page.state.measure}
      onChange={(event) =>
        page.update({ measure: event.currentTarget.value as ViewState["measure"] })
      }
    >
      {Object.entries(measureTitles(page)).map(([measure, title]) => (
        <option key={measure} value={measure}>
          {title}
        </option>
      ))}
    </select>
  );
}

export function SearchBox() {
  const { state, update } = usePage();
  const clear = (event: KeyboardEvent) => {
    update({ search: "" });
    (event.currentTarget as HTMLElement).blur();
  };
  return (
    <input
      id="search"
      type="search"
      aria-label="Search"
      placeholder="Search function, file or type"
      spellcheck={false}
      autocomplete="off"
      value={state.search}
      onInput={(event) => update({ search: event.currentTarget.value }, "search")}
      onBlur={() => update({})}
      onKeyDown={onKeys({ Escape: clear, Enter: () => update({}) })}
    />
  );
}

/** An amount, rounded for reading. Its exact value is in its tooltip. */
export function Figure(props: {
  value: number;
  unit?: AmountUnit;
  noun?: string;
  isChange?: boolean;
}) {
  const { value, unit = "bytes", noun, isChange } = props;
  const { words } = usePage();
  return (
    <data
      value={value}
      class={value === 0 ? "zero" : isChange ? (value > 0 ? "grew" : "shrank") : undefined}
      title={unit === "bytes" ? formatExactBytes(value) : undefined}
    >
      {isChange ? words.change(value, unit, noun) : words.amount(value, unit, noun)}
    </data>
  );
}

/** Bytes that are no estimate even in a sampled profile. */
export const MeasuredBytes = ({ value }: { value: number }) => (
  <data value={value} title={formatExactBytes(value)}>
    {formatBytes(value)}
  </data>
);

/** For inside a Tooltip, where nothing can be pointed at. */
export const ExactBytes = ({ value }: { value: number }) =>
  Math.abs(value) < 1024 ? null : <span class="muted"> ({formatExactBytes(value)})</span>;

export function Name({ code, name }: { code: CodeData; name: number }) {
  const { state } = usePage();
  return (
    <span class="name" title={code.names.whole[name]}>
      <bdi>{code.names[state.names][name]}</bdi>
    </span>
  );
}

export function Place({ code, place }: { code: CodeData; place: number }) {
  if (place === NOWHERE) return <span class="muted">Places that the profile does not list</span>;
  return (
    <span class="place">
      <Name code={code} name={code.places.name[place]} />
      <span class="source" title={sourceOf(code, place, "whole")}>
        {sourceOf(code, place)}
      </span>
    </span>
  );
}

export function TypeName({ code, name }: { code: CodeData; name: number }) {
  return name === 0 ? <span class="muted">Unknown type</span> : <Name code={code} name={name} />;
}

export const Swatch = ({ colour }: { colour: string }) => (
  <span class="swatch" style={{ background: `var(--${colour})` }} />
);

export const Bar = ({ share, colour }: { share: number; colour: string }) => (
  <span class="bar">
    <span style={{ width: `${100 * Math.min(1, share)}%`, background: `var(--${colour})` }} />
  </span>
);

/** Says why a view has nothing to show. */
export const Empty = ({ children }: { children: ComponentChildren }) => (
  <p class="empty">{children}</p>
);

/** A view of something that this profile lacks. `command` would record it. */
export const Absent = (props: { label: string; command?: string; children: ComponentChildren }) => (
  <section class="card" aria-label={props.label}>
    <Empty>
      {props.children}
      {props.command && (
        <>
          {" "}
          Record with <code>{props.command}</code>.
        </>
      )}
    </Empty>
  </section>
);

const ICONS = {
  close: "M4 4l8 8M12 4l-8 8",
  help: "M5.6 5.6a2.5 2.5 0 1 1 3.7 2.3c-.8.5-1.3 1-1.3 2M8 12.6v.1",
  moon: "M13.5 9.5a5.8 5.8 0 1 1-7-7 4.6 4.6 0 0 0 7 7z",
  sun: "M8 5.3a2.7 2.7 0 1 0 .01 0M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
};

export function IconButton(props: {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
}) {
  return (
    <button
      type="button"
      class="icon"
      aria-label={props.label}
      title={props.label}
      onClick={props.onClick}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[props.icon]} />
      </svg>
    </button>
  );
}

/** Floats beside a point of the window, on whichever side has room. */
export function Tooltip(props: { x: number; y: number; children: ComponentChildren }) {
  const { clientWidth, clientHeight } = document.documentElement;
  const { x, y } = props;
  const beside =
    x < clientWidth / 2 ? { left: `${x + 14}px` } : { right: `${clientWidth - x + 14}px` };
  const across = clientWidth < NARROW_PIXELS ? { left: "8px", right: "8px" } : beside;
  const down =
    y < clientHeight * 0.6 ? { top: `${y + 16}px` } : { bottom: `${clientHeight - y + 12}px` };
  return (
    <div class="tooltip" role="tooltip" style={{ ...across, ...down }}>
      {props.children}
    </div>
  );
}
