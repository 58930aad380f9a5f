import type { ComponentChildren } from "preact";
import { formatBytes } from "../format";
import { usePage } from "./page";

const WARNINGS_IN_SIGHT = 3;

export function Notice(props: { label: string; children: ComponentChildren }) {
  return (
    <p class={props.label === "Warning" ? "notice warning" : "notice"}>
      <b>{props.label}</b>
      <span>{props.children}</span>
    </p>
  );
}

/** Whatever changes how the numbers should be read. */
export function Warnings() {
  const { data, process, state } = usePage();
  const isBaseline = state.view === "baseline";
  const warnings = data.warnings.map((warning) => (
    <Notice key={warning} label="Warning">
      {warning}
    </Notice>
  ));
  return (
    <div class="notices">
      {warnings.slice(0, WARNINGS_IN_SIGHT)}
      {warnings.length > WARNINGS_IN_SIGHT && (
        <details>
          <summary>{warnings.length - WARNINGS_IN_SIGHT} more</summary>
          {warnings.slice(WARNINGS_IN_SIGHT)}
        </details>
      )}
      {data.sampleIntervalBytes > 0 && (
        <Notice label="Estimate">
          Amounts marked ~ come from one sample in about every{" "}
          {formatBytes(data.sampleIntervalBytes)} allocated.
        </Notice>
      )}
      {data.filters.length > 0 && <Notice label="Filtered">{data.filters.join(" ")}</Notice>}
      {isBaseline && data.baseline?.isEstimated && (
        <Notice label="Estimate">The baseline comes from samples.</Notice>
      )}
      {!isBaseline && process.sites.pruning && (
        <Notice label="Pruned">{process.sites.pruning}</Notice>
      )}
    </div>
  );
}

export function Growing() {
  return (
    <div class="notices">
      {usePage().process.growing.map((sentence) => (
        <Notice key={sentence} label="Growing">
          {sentence}
        </Notice>
      ))}
    </div>
  );
}

export function Hints() {
  return (
    <div class="notices">
      {usePage().process.hints.map((hint) => (
        <Notice key={hint} label="Hint">
          {hint}
        </Notice>
      ))}
    </div>
  );
}
