import type { ComponentChildren } from "preact";
import { formatBytes, formatExactBytes } from "../format";
import { isAnonymous, sourceOf } from "../model/code";
import { interpolate } from "../model/history";
import { largest } from "../model/sites";
import type { Bands } from "./bands";
import { hasResidentAxis } from "./chart";
import { Figure, Name, Swatch } from "./controls";
import { selectableRows, usePage } from "./page";

const Entry = (props: {
  colour: string;
  bytes: number;
  onClick?: () => void;
  children: ComponentChildren;
}) => (
  <li>
    <Swatch colour={props.colour} />
    {props.onClick ? (
      <button type="button" class="label" onClick={props.onClick}>
        {props.children}
      </button>
    ) : (
      <span class="label">{props.children}</span>
    )}
    <Figure value={props.bytes} />
  </li>
);

/** The timeline's layers from the top down, with their sizes at one snapshot. */
export function Legend({ bands: { by, bands }, snapshot }: { bands: Bands; snapshot: number }) {
  const page = usePage();
  const { data, process, state, update, row } = page;
  const { code } = data;
  const { timeline, resident } = process;
  const named = bands.reduce((sum, band) => sum + (band.bytes[snapshot] ?? 0), 0);
  const [residentBytes] = interpolate(resident.microseconds, resident.bytes, [
    timeline.at.time[snapshot],
  ]);
  const { onSelect } = selectableRows(page, by, row?.key);
  const isResidentShown = state.resident === "shown";
  return (
    <ul class={`legend by-${by}`} aria-label="Legend">
      {resident.bytes.length > 0 && (
        <li>
          <span class="swatch dashed" />
          <button
            type="button"
            class="label"
            title="Show or hide resident memory (RSS)"
            aria-pressed={isResidentShown}
            onClick={() => update({ resident: isResidentShown ? "hidden" : "shown" })}
          >
            Resident{isResidentShown && hasResidentAxis(process) && " (own scale)"}
          </button>
          <span title={formatExactBytes(Math.round(residentBytes))}>
            {formatBytes(Math.round(residentBytes))}
          </span>
        </li>
      )}
      {largest(timeline.stackBytes) > 0 && (
        <Entry colour="stacks" bytes={timeline.stackBytes[snapshot]}>
          Stacks
        </Entry>
      )}
      {largest(timeline.extraBytes) > 0 && (
        <Entry colour="overhead" bytes={timeline.extraBytes[snapshot]}>
          Allocator overhead
        </Entry>
      )}
      <Entry colour="rest" bytes={timeline.heapBytes[snapshot] - named}>
        {bands.length > 0 ? "Everything else" : "Heap"}
      </Entry>
      {bands.toReversed().map(({ key, colour, bytes }) => (
        <Entry key={key} colour={colour} bytes={bytes[snapshot] ?? 0} onClick={() => onSelect(key)}>
          <Name code={code} name={by === "type" ? key : code.places.name[key]} />
          {by === "line" && code.places.line[key] !== 0 && (
            <span class="source" title={sourceOf(code, key)}>
              {isAnonymous(code, key)
                ? `\u00a0${sourceOf(code, key)}`
                : `:${code.places.line[key]}`}
            </span>
          )}
        </Entry>
      ))}
    </ul>
  );
}
