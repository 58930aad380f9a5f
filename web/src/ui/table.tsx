import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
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
  /** It gives way to the text in a narrow table, low before middle, unless it orders the rows. */
  priority?: "low" | "middle";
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

const classOf = ({ id, kind, priority }: TableColumn, order?: Order) =>
  priority && id !== order?.column ? `${kind} ${priority}` : kind;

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
  onSelect?: (row: number) => void;
  /** The cells of a last row, by column. */
  footer?: Record<string, ComponentChildren> | false;
}) {
  const { rows, columns, selected, onSelect, footer } = props;
  const body = useRef<HTMLTableSectionElement>(null);
  const [limit, setLimit] = useState(props.firstRows ?? FIRST_ROWS);
  // In a narrow window the panel lies over the lower rows.
  useLayoutEffect(() => {
    body.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  const showMore = () => {
    // The button may go, and the keys would then have nothing to act on.
    (body.current?.lastElementChild as HTMLElement | null)?.focus();
    setLimit(limit * 4);
  };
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
        <tbody ref={body} class={onSelect && "selectable"}>
          {rows.slice(0, limit).map((row, rank) => (
            <tr
              key={row}
              tabIndex={rank === 0 ? 0 : -1}
              aria-current={row === selected}
              onClick={() => onSelect?.(row)}
              onKeyDown={onKeys({
                Enter: () => onSelect?.(row),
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
        {footer && (
          <tfoot>
            <tr>
              {columns.map((column) => (
                <td key={column.id} class={classOf(column, props.order)}>
                  {footer[column.id]}
                </td>
              ))}
            </tr>
          </tfoot>
        )}
      </table>
      {rows.length > limit && (
        <button type="button" class="link more" onClick={showMore}>
          Show more ({formatCount(rows.length - limit)} left)
        </button>
      )}
    </div>
  );
}
