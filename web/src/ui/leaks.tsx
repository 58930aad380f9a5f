// The blocks that nothing points to, as in `cairn leaks`.
import type { Amount, ScanData } from "../data";
import { commandFor } from "../model/commands";
import { Command } from "./command";
import { Absent, Empty, Figure } from "./controls";
import { Tile } from "./figures";
import { usePage } from "./page";
import { type ScannedColumn, ScannedPanel, ScannedTable, WithScan } from "./scan";

function Leaks({ scan }: { scan: ScanData }) {
  const { data, words, process, item, update } = usePage();
  const { live, lost, indirect } = scan.total;
  const reachable = {
    bytes: live.bytes - lost.bytes - indirect.bytes,
    blocks: live.blocks - lost.blocks - indirect.blocks,
  };
  const tile = (label: string, amount: Amount, meaning: string) => (
    <Tile
      label={label}
      figure={<Figure value={amount.bytes} />}
      next={amount === reachable && ["Who owns it", () => update({ view: "owners", at: "exit" })]}
    >
      <Figure value={amount.blocks} unit="count" noun={words.block} />
      <span>{meaning}</span>
    </Tile>
  );
  const figures: ScannedColumn[] = [
    { id: "lost", title: "Lost", of: (line) => line.lost.bytes },
    {
      id: "blocks",
      title: "Blocks",
      unit: "count",
      priority: "middle",
      of: (line) => line.lost.blocks,
    },
    {
      id: "through",
      title: "Lost through it",
      priority: "middle",
      of: (line) => line.through.bytes,
    },
    { id: "indirect", title: "Lost indirectly", of: (line) => line.indirect.bytes },
  ];
  const chosen = scan.lostLines.rows[item ?? -1];
  return (
    <>
      <div class="tiles">
        {tile(scan.isLowerBound ? "Lost, at least" : "Lost", lost, "nothing points to these")}
        {tile("Lost through those", indirect, "only lost blocks point to these")}
        {tile("Still reachable", reachable, "the program can still use these")}
      </div>
      <div class="split">
        <section class="card" aria-label="Lost blocks">
          <div class="toolbar">
            <h2>Lost {scan.when}</h2>
          </div>
          {scan.lostLines.count === 0 ? (
            <Empty>The scan found no lost block.</Empty>
          ) : (
            <ScannedTable
              label="Lost blocks"
              scan={scan}
              lines={scan.lostLines}
              figures={figures}
            />
          )}
          <Command label="Table" line={commandFor(data, process, "leaks")} />
        </section>
        {chosen && <ScannedPanel key={item} line={chosen} title="The stack that lost most" />}
      </div>
    </>
  );
}

export function LeaksView() {
  if (usePage().data.subject === "java") {
    return (
      <Absent label="Lost blocks">
        A garbage collector frees what is lost. Owners shows who keeps the other objects alive.
      </Absent>
    );
  }
  return (
    <WithScan label="Lost blocks" question="which blocks are lost and which are still reachable">
      {(scan) => <Leaks scan={scan} />}
    </WithScan>
  );
}
