import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../format";
import { onKeys } from "./hooks";
import { usePage } from "./page";

const FIRST_ROWS = 100;

/** Rows are numbers: whatever indexes the columns' data. */
export interface TableColumn {
  id: string;
  title: string;
  /** Text takes the room that numbers leave. */
  kind: "number" | "text" | "narrow";
  /** It gives way to the text in a narrow table, unless the rows are sorted by it. */
  isMinor?: boolean;
  /** Numbers sort from the largest, and text from A. */
  sortKey?: (row: number) => number | string;
  cell: (row: number, rank: number) => ComponentChildren;
}

export interface Order {
  column: string;
  isReversed: boolean;
}

/** The rows in the order that the URL asks for, or else by the column named `usual`. */
export function useSorted(
  rows: number[],
  columns: TableColumn[],
  usual: string,
): [number[], Order] {
  const { sort } = usePage().state;
  const asked = columns.find(({ id, sortKey }) => sortKey && id === sort.replace(/^-/, ""));
  const column = asked ?? columns.find(({ id }) => id === usual);
  const isReversed = asked !== undefined && sort.startsWith("-");
  // The keys change only with the rows.
  const sorted = useMemo(() => {
    const keyed = rows.map((row) => ({ row, key: column?.sortKey?.(row) ?? 0 }));
    const sign = isReversed === (typeof keyed[0]?.key === "string") ? -1 : 1;
    keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
    return keyed.map(({ row }) => row);
  }, [rows, column?.id, isReversed]);
  return [sorted, { column: column?.id ?? "", isReversed }];
}

const classOf = ({ id, kind, isMinor }: TableColumn, order?: Order) =>
  isMinor && id !== order?.column ? `${kind} minor` : kind;

function Heading({ column, order }: { column: TableColumn; order?: Order }) {
  const { update } = usePage();
  if (!order || !column.sortKey) return <th class={classOf(column)}>{column.title}</th>;
  const isIt = order.column === column.id;
  const direction = order.isReversed === (column.kind === "text") ? "descending" : "ascending";
  return (
    <th class={classOf(column, order)} aria-sort={isIt ? direction : undefined}>
      <button
        type="button"
        onClick={() => update({ sort: (isIt && !order.isReversed ? "-" : "") + column.id })}
      >
        {column.title}
      </button>
    </th>
  );
}

export function Table(props: {
  label: string;
  rows: number[];
  columns: TableColumn[];
  order?: Order;
  selected?: number;
  firstRows?: number;
  onSelect: (row: number) => void;
  footer?: ComponentChildren;
}) {
  const { rows, columns, selected, onSelect } = props;
  const [limit, setLimit] = useState(props.firstRows ?? FIRST_ROWS);
  const move = (way: "nextElementSibling" | "previousElementSibling") => (event: KeyboardEvent) =>
    ((event.currentTarget as Element)[way] as HTMLElement | null)?.focus();
  return (
    <div class="table">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.id} column={column} order={props.order} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map((row, rank) => (
            <tr
              key={row}
              tabIndex={rank === 0 ? 0 : -1}
              aria-current={row === selected}
              onClick={() => onSelect(row)}
              onKeyDown={onKeys({
                Enter: () => onSelect(row),
                ArrowDown: move("nextElementSibling"),
                ArrowUp: move("previousElementSibling"),
              })}
            >
              {columns.map((column) => (
                <td key={column.id} class={classOf(column, props.order)} data-column={column.id}>
                  {column.cell(row, rank)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
        {props.footer && <tfoot>{props.footer}</tfoot>}
      </table>
      {rows.length > limit && (
        <button type="button" class="link more" onClick={() => setLimit(limit * 4)}>
          Show more ({formatCount(rows.length - limit)} left)
        </button>
      )}
    </div>
  );
}
