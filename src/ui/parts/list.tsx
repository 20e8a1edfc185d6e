/** Lists with a search and pages, both kept in the address. */
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatCount, formatState } from "../../reports/format.js";
import type { Page } from "../../reports/shapes.js";
import type { Fields } from "../api.js";
import { useReport } from "../live.js";
import { addressWith, adjust, useRoute } from "../route.js";
import { Empty } from "./layout.js";
import { Loaded } from "./loaded.js";
import { type Columns, Table } from "./table.js";

const PAGE_ROWS = 50;
const TYPING_PAUSE_MS = 200;

interface ListProps<Row> {
  /** In the plural: `agents`. */
  readonly noun: string;
  readonly keyOf?: (row: Row) => string;
  readonly empty: ComponentChildren;
  /** The field of the address that holds its place. A second list on a page needs its own. */
  readonly place?: string;
}

interface ReportListProps<Row> extends ListProps<Row> {
  readonly report: string;
  readonly scope?: Fields;
  readonly columns: (now: number) => Columns<Row>;
  /** Gives it a search, and a choice among these states. */
  readonly states?: readonly string[];
}

/** The master searches, sorts and pages, so the size of the cluster does not reach the browser. */
export function ReportList<Row>({ report, scope, columns, states, ...list }: ReportListProps<Row>) {
  const { fields } = useRoute();
  const choice = states && { search: fields.search, state: fields.state };
  const offset = offsetIn(fields[list.place ?? "offset"]);
  const live = useReport<Page<Row>>(report, { ...scope, ...choice, offset, limit: PAGE_ROWS });
  return (
    <>
      {states && <Controls noun={list.noun} states={states} />}
      <Loaded live={live}>
        {(page) => (
          <Rows
            {...list}
            page={page}
            columns={columns(page.now)}
            isNarrowed={!!(choice?.search || choice?.state)}
          />
        )}
      </Loaded>
    </>
  );
}

interface WholeListProps<Row> extends ListProps<Row> {
  readonly rows: readonly Row[];
  readonly columns: Columns<Row>;
  readonly textOf: (row: Row) => string;
}

/** For what the master gives whole. */
export function WholeList<Row>({ rows, textOf, ...list }: WholeListProps<Row>) {
  const { search = "", offset: place } = useRoute().fields;
  const found = rows.filter((row) => textOf(row).toLowerCase().includes(search.trim().toLowerCase()));
  const offset = offsetIn(place);
  const page = { total: found.length, offset, rows: found.slice(offset, offset + PAGE_ROWS) };
  return (
    <>
      <Controls noun={list.noun} />
      <Rows {...list} page={page} isNarrowed={search !== ""} />
    </>
  );
}

function offsetIn(text: string | undefined): number {
  return /^\d{1,9}$/.test(text ?? "") ? Number(text) : 0;
}

function Controls({ noun, states }: { noun: string; states?: readonly string[] }) {
  const { search = "", state = "" } = useRoute().fields;
  const input = useRef<HTMLInputElement>(null);
  const typing = useRef<number | undefined>(undefined);
  // The box follows the address, as on going back, but never overwrites what is being typed.
  useEffect(() => {
    if (input.current && typing.current === undefined) input.current.value = search;
  }, [search]);
  useEffect(() => () => clearTimeout(typing.current), []);
  const onInput = () => {
    clearTimeout(typing.current);
    typing.current = window.setTimeout(() => {
      typing.current = undefined;
      adjust({ search: input.current?.value || undefined, offset: undefined });
    }, TYPING_PAUSE_MS);
  };
  return (
    <search class="controls">
      <input
        ref={input}
        type="search"
        aria-label={`Search ${noun}`}
        aria-keyshortcuts="/"
        placeholder={`Search ${noun} (press /)`}
        maxLength={1000}
        onInput={onInput}
      />
      {states && (
        <select
          aria-label="State"
          value={state}
          onChange={({ currentTarget }) =>
            adjust({ state: currentTarget.value || undefined, offset: undefined })
          }
        >
          <option value="">any state</option>
          {["LIVE", "ENDED", ...states].map((name) => (
            <option key={name} value={name}>
              {formatState(name)}
            </option>
          ))}
        </select>
      )}
    </search>
  );
}

interface RowsProps<Row> extends ListProps<Row> {
  readonly page: Omit<Page<Row>, "now">;
  readonly columns: Columns<Row>;
  readonly isNarrowed: boolean;
}

function Rows<Row>({ noun, keyOf, empty, place = "offset", page, columns, isNarrowed }: RowsProps<Row>) {
  const { total, offset, rows } = page;
  const at = (start: number) => addressWith({ [place]: start > 0 ? start : undefined });
  if (total === 0) return <Empty>{isNarrowed ? `No ${noun} match.` : empty}</Empty>;
  if (rows.length === 0) {
    return (
      <Empty>
        The list is shorter than this. Go to its <a href={at(0)}>first page</a>.
      </Empty>
    );
  }
  const end = offset + rows.length;
  const showTop = ({ currentTarget }: { currentTarget: HTMLAnchorElement }) => {
    if (currentTarget.href) (currentTarget.closest("section") ?? document.body).scrollIntoView();
  };
  return (
    <>
      <Table label={noun} columns={columns} rows={rows} keyOf={keyOf} />
      {rows.length < total && (
        <nav class="pager" aria-label={`Pages of ${noun}`}>
          <span>
            {formatCount(offset + 1)}–{formatCount(end)} of {formatCount(total)}
          </span>
          <a href={offset > 0 ? at(offset - PAGE_ROWS) : undefined} onClick={showTop}>
            Previous
          </a>
          <a href={end < total ? at(end) : undefined} onClick={showTop}>
            Next
          </a>
        </nav>
      )}
    </>
  );
}
