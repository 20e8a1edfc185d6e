/** What stands in for data that is awaited, or that could not be had. */
import type { ComponentChildren } from "preact";
import type { Page } from "../../reports/shapes.js";
import { REDIRECTED, type RequestError } from "../api.js";
import { type Live, refresh } from "../live.js";
import { addressOf } from "../route.js";
import { Empty, Heading } from "./layout.js";

export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, isOutdated } = live;
  return (
    <div aria-busy={isOutdated} class={error && data !== undefined ? "stale" : undefined}>
      {error && !isOfConnection(error) && <Trouble error={error} />}
      {data !== undefined && children(data)}
      {data === undefined && !error && <Empty>Loading…</Empty>}
      {data === undefined && error && isOfConnection(error) && (
        <Empty>Nothing to show until the master answers.</Empty>
      )}
    </div>
  );
}

interface LoadedOneProps<Row> {
  readonly live: Live<Page<Row>>;
  readonly noun: string;
  readonly children: (row: Row, now: number) => ComponentChildren;
}

/** The page of one agent, framework or task. */
export function LoadedOne<Row>({ live, noun, children }: LoadedOneProps<Row>) {
  const missing = (
    <>
      <Heading title={`No such ${noun}`} />
      <Empty>
        The master has forgotten it or never knew it, or you may not see it. Go to the{" "}
        <a href={addressOf(`${noun}s`)}>{noun}s</a>.
      </Empty>
    </>
  );
  return <Loaded live={live}>{({ rows: [row], now }) => (row ? children(row, now) : missing)}</Loaded>;
}

/** These befall every request alike, so they are said once, at the top of the page. */
function isOfConnection({ status }: RequestError): boolean {
  return status === undefined || status === REDIRECTED;
}

export function ConnectionTrouble({ error }: { error: RequestError | undefined }) {
  return error && isOfConnection(error) ? <Trouble error={error} /> : null;
}

function Trouble({ error: { message, status } }: { error: RequestError }) {
  return (
    <p class="notice bad" role="alert">
      <span>
        {message} {status === undefined && "What you see may be out of date. Trying again…"}
      </span>
      {status === 401 && (
        <button type="button" onClick={refresh}>
          Sign in
        </button>
      )}
      {status === REDIRECTED && (
        <button type="button" onClick={() => location.reload()}>
          Go to the leader
        </button>
      )}
    </p>
  );
}
