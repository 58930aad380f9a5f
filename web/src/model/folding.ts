// Which frames stay when library frames are folded.
import type { CodeData, Stacks } from "../data";
import { IRRELEVANT, PRUNED } from "./code";

const known = new WeakMap<Stacks, Uint8Array>();

/**
 * 1 for each row of the stacks that is shown. Of a run of frames that say less than their caller
 * does, that is only the one that it called.
 */
export function shownRows(code: CodeData, stacks: Stacks, isFolded: boolean): Uint8Array {
  const { callerDistance, place } = stacks;
  if (!isFolded) return new Uint8Array(place.length).fill(1);
  let isShown = known.get(stacks);
  if (isShown) return isShown;
  isShown = new Uint8Array(place.length);
  // The relevance of the place that would be blamed so far.
  const level = new Uint8Array(place.length);
  const isInLibrary = new Uint8Array(place.length);
  for (let row = 1; row < place.length; row++) {
    const caller = row - callerDistance[row];
    const relevance = code.places.relevance[place[row]];
    level[row] = Math.max(level[caller], relevance);
    if (relevance === IRRELEVANT) {
      isInLibrary[row] = isInLibrary[caller];
      isShown[row] = Number(place[row] === PRUNED);
    } else {
      isInLibrary[row] = Number(relevance < level[caller]);
      isShown[row] = Number(!isInLibrary[row] || !isInLibrary[caller]);
    }
  }
  known.set(stacks, isShown);
  return isShown;
}
