import type { CodeData, Stacks } from "../data";
import { formatCount } from "../format";
import { fileName, OWN } from "../model/code";
import { shownRows } from "../model/folding";
import { Place } from "./controls";
import { onKeys } from "./hooks";
import { usePage } from "./page";

const SOURCE_LINES_AROUND = 4;

export function Source({ code, place }: { code: CodeData; place: number }) {
  const line = code.places.line[place];
  const file = code.places.file[place];
  const texts = code.sources?.lines[file];
  const isEdited = code.sources?.doubtfulPlaces.includes(place);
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
    <>
      {isEdited && (
        <p class="notice warning">
          {fileName(code.paths[file])} is newer than the program, so the call may no longer be on
          line {line}. Build and record again to see it marked.
        </p>
      )}
      <pre class="listing">
        {numbers
          .filter((number) => texts[number] !== undefined)
          .map((number) => (
            <div key={number} aria-current={number === line && !isEdited}>
              <span>{number}</span>
              {texts[number]}
            </div>
          ))}
      </pre>
    </>
  );
}

/** The rows of a stack, innermost first, in which a place can be chosen. */
export function Stack(props: {
  stacks: Stacks;
  rows: number[];
  isFolded: boolean;
  onFold: (isFolded: boolean) => void;
  chosen: number;
  onChoose: (place: number) => void;
}) {
  const { stacks, rows, isFolded, chosen, onChoose } = props;
  const { code } = usePage().data;
  const stays = shownRows(code, stacks, true);
  const unfolded = rows.filter((row) => stays[row]);
  const foldable = unfolded.length === 0 ? 0 : rows.length - unfolded.length;
  const move = (way: "nextElementSibling" | "previousElementSibling") => (event: KeyboardEvent) =>
    (event.currentTarget as Element).parentElement?.[way]?.querySelector("button")?.focus();
  return (
    <>
      <ol class="stack" aria-label="Stack">
        {(isFolded && foldable > 0 ? unfolded : rows).map((row) => {
          const place = stacks.place[row];
          return (
            <li key={row} class={code.places.relevance[place] === OWN ? "own" : undefined}>
              <button
                type="button"
                aria-pressed={place === chosen}
                onClick={() => onChoose(place)}
                onKeyDown={onKeys({
                  ArrowDown: move("nextElementSibling"),
                  ArrowUp: move("previousElementSibling"),
                })}
              >
                <Place code={code} place={place} />
              </button>
            </li>
          );
        })}
      </ol>
      {foldable > 0 && (
        <button type="button" class="link small" onClick={() => props.onFold(!isFolded)}>
          {isFolded ? "Show" : "Fold"} {formatCount(foldable, "library frame")}
        </button>
      )}
    </>
  );
}
