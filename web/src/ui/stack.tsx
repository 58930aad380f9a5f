import type { CodeData } from "../data";
import { formatCount } from "../format";
import { unfoldedPlaces } from "../model/call-tree";
import { OWN } from "../model/code";
import { Place } from "./controls";
import { usePage } from "./page";

const SOURCE_LINES_AROUND = 4;

export function Source({ code, place }: { code: CodeData; place: number }) {
  const line = code.places.line[place];
  const texts = code.sources?.[code.places.file[place]];
  if (line === 0 || code.places.relevance[place] !== OWN) return null;
  if (texts?.[line] === undefined) {
    return (
      <p class="muted small">
        {code.sources
          ? "Its source was not found."
          : "To see its source here, write the report with --source."}
      </p>
    );
  }
  const numbers = Array.from(
    { length: 2 * SOURCE_LINES_AROUND + 1 },
    (_, index) => line - SOURCE_LINES_AROUND + index,
  );
  return (
    <pre class="listing">
      {numbers
        .filter((number) => texts[number] !== undefined)
        .map((number) => (
          <div key={number} aria-current={number === line}>
            <span>{number}</span>
            {texts[number]}
          </div>
        ))}
    </pre>
  );
}

/** A trace, innermost first, in which a place can be chosen. */
export function Stack(props: {
  code: CodeData;
  trace: number[];
  chosen: number;
  onChoose: (place: number) => void;
}) {
  const { code, trace, chosen, onChoose } = props;
  const { state, update } = usePage();
  const unfolded = unfoldedPlaces(code, trace);
  const isFolded = state.libraries === "folded" && unfolded.includes(true);
  const foldable = unfolded.includes(true) ? unfolded.filter((isShown) => !isShown).length : 0;
  return (
    <>
      <ol class="stack" aria-label="Stack">
        {trace.map(
          (place, depth) =>
            (unfolded[depth] || !isFolded) && (
              <li key={depth} class={code.places.relevance[place] === OWN ? "own" : undefined}>
                <button
                  type="button"
                  aria-pressed={place === chosen}
                  onClick={() => onChoose(place)}
                >
                  <Place code={code} place={place} />
                </button>
              </li>
            ),
        )}
      </ol>
      {foldable > 0 && (
        <button
          type="button"
          class="link small"
          onClick={() => update({ libraries: isFolded ? "shown" : "folded" })}
        >
          {isFolded ? "Show" : "Fold"} {formatCount(foldable, "library frame")}
        </button>
      )}
    </>
  );
}
