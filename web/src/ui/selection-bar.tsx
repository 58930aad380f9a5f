// The parts of the selection for which the present view has no control of its own.
import type { ComponentChildren } from "preact";
import { nameOfFrame } from "../model/code";
import { isOfWholeRun } from "../model/measures";
import type { ViewState } from "../state";
import { IconButton, Name } from "./controls";
import { MORE_VIEWS } from "./header";
import { measureTitles, usePage } from "./page";

const MOST_FRAMES = 3;

function Chip(props: { label: string; cleared: Partial<ViewState>; children: ComponentChildren }) {
  const { update } = usePage();
  return (
    <span class="chip">
      <span>{props.children}</span>
      <IconButton icon="close" label={props.label} onClick={() => update(props.cleared)} />
    </span>
  );
}

export function SelectionBar() {
  const page = usePage();
  const { data, state, measure, scope } = page;
  const { code } = data;
  const isOverview = state.view === "overview";
  const hasMeasure = isOverview && (measure === "blocks" || isOfWholeRun(measure));
  const search = isOverview && scope.search;
  const path = (isOverview || state.view === "sites") && scope.path;
  if (state.view in MORE_VIEWS && scope.sites) {
    return (
      <p class="chips muted">
        This view is of the whole process, whatever the search and the path.
      </p>
    );
  }
  if (!hasMeasure && !search && !path) return null;
  return (
    <section class="chips" aria-label="Only">
      <span class="muted">Showing only</span>
      {hasMeasure && (
        <Chip label="Show live bytes" cleared={{ measure: "live" }}>
          {measureTitles(page)[measure]}
        </Chip>
      )}
      {search && (
        <Chip label="Clear the search" cleared={{ search: "" }}>
          stacks that match “{search.text}”
        </Chip>
      )}
      {path && (
        <Chip label="Show every stack" cleared={{ path: "" }}>
          {path.isBottomUp ? "stacks that end in " : "stacks under "}
          {path.frames.length > MOST_FRAMES && "… "}
          {path.frames.slice(-MOST_FRAMES).map((frame, index) => (
            <span key={index}>
              {index > 0 && (path.isBottomUp ? " ‹ " : " › ")}
              <Name code={code} name={nameOfFrame(code, frame)} />
            </span>
          ))}
        </Chip>
      )}
    </section>
  );
}
