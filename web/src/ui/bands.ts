// The layers of the timeline, whose colours the other views repeat.
import { useMemo } from "preact/hooks";
import { type History, historiesOf, leadingGroups } from "../model/history";
import { holderGrouping } from "../model/selection";
import { groupsOf, sum } from "../model/sites";
import { usePage } from "./page";

const COLOURS = 7;

export interface Band {
  /** A place or a type, as `by` has it. */
  key: number;
  colour: string;
  bytes: History;
}

export interface Bands {
  by: "line" | "type";
  bands: Band[];
}

/** Sites outside the selection's scope belong to no band. */
export function useBands(): Bands {
  const { process, state, scope } = usePage();
  const by = holderGrouping(process.sites, state);
  return useMemo(() => {
    const groups = groupsOf(process.sites, by);
    const mask = scope.sites;
    if (mask) groups.keys = groups.keys.map((key, site) => key * mask[site]);
    const keys = leadingGroups(process, groups, COLOURS);
    const bands = historiesOf(process, groups, keys).map((bytes, index) => ({
      key: keys[index],
      colour: `series-${index}`,
      bytes,
    }));
    // What lasts lies lowest, so that it stays level.
    const length = ({ bytes }: Band) => bytes.filter(Boolean).length;
    const breadth = (band: Band) => length(band) * sum(band.bytes.map((held) => held ?? 0));
    return { by, bands: bands.sort((a, b) => breadth(b) - breadth(a)) };
  }, [process, by, scope]);
}
