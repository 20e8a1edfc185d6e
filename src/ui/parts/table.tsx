import type { ComponentChildren } from "preact";

type Cell<Row> = (row: Row) => ComponentChildren;

interface StyledCell<Row> {
  readonly kind?: "number" | "name" | "prose" | "bar" | "action";
  readonly cell: Cell<Row>;
}

/** Headings, each with how to fill its cell. A column that is `false` is left out. */
export type Columns<Row> = Readonly<Record<string, Cell<Row> | StyledCell<Row> | false>>;

function styled(kind: StyledCell<unknown>["kind"]) {
  return <Row,>(cell: Cell<Row>): StyledCell<Row> => ({ kind, cell });
}

/** Aligns right. */
export const asNumber = styled("number");
/** May be cut short. */
export const asName = styled("name");
/** Wraps. */
export const asProse = styled("prose");
export const asBar = styled("bar");
export const asAction = styled("action");

interface TableProps<Row> {
  readonly label: string;
  readonly columns: Columns<Row>;
  readonly rows: readonly Row[];
  /** Keeps the focus, and any open dialog, with its row when rows move. */
  readonly keyOf?: (row: Row) => string;
}

export function Table<Row>({ label, columns, rows, keyOf }: TableProps<Row>) {
  const shown = Object.entries(columns).flatMap(([heading, column]) =>
    column ? { heading, ...(typeof column === "function" ? { cell: column } : column) } : [],
  );
  return (
    <div class="card scroller">
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ heading, kind }) => (
              <th key={heading} scope="col" class={kind}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {shown.map(({ heading, kind, cell }) => (
                <td key={heading} class={kind} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
