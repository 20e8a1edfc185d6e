/** States, times and names. What a framework or an agent wrote only ever becomes text. */
import { formatDuration, formatState, formatTime, shortened, shortId } from "../../reports/format.js";
import type { AgentRef, FrameworkRef, TaskRow } from "../../reports/shapes.js";
import { addressOf } from "../route.js";
import { asName } from "./table.js";

const TONES = {
  good: ["CONNECTED", "ACTIVE", "TASK_RUNNING", "HEALTHY"],
  held: [
    "REMOVING",
    "STOPPING",
    "TASK_KILLING",
    "DRAINING",
    "DISCONNECTED",
    "RECOVERED",
    "INACTIVE",
    "CURRENT",
  ],
  bad: [
    "UNREACHABLE",
    "ORPHANED",
    "DOWN",
    "NOT_ANSWERING",
    "REFUSED",
    "UNHEALTHY",
    "TASK_FAILED",
    "TASK_ERROR",
    "TASK_LOST",
    "TASK_DROPPED",
    "TASK_UNREACHABLE",
    "TASK_GONE",
  ],
  busy: ["TASK_STAGING", "TASK_STARTING", "DEACTIVATED", "DRAINED", "COMING"],
};

export function Badge({ state }: { state: string | false | undefined }) {
  if (!state) return null;
  const [tone = ""] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [];
  return <span class={`badge ${tone}`}>{formatState(state)}</span>;
}

const LOCAL_TIME = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  timeZoneName: "short",
});

function localTime(seconds: number): string {
  return formatTime(seconds) && LOCAL_TIME.format(seconds * 1000);
}

export function bothTimes(seconds: number): string {
  return `${localTime(seconds)}\n${formatTime(seconds)}`;
}

/** In the browser's zone, with UTC as its tooltip. */
export function Time({ at }: { at: number }) {
  return (
    <time class="nowrap" title={formatTime(at)}>
      {localTime(at)}
    </time>
  );
}

/** Both times are the master's, so the browser's clock does not matter. */
export function Ago({ time, now }: { time: number | undefined; now: number }) {
  return time === undefined ? null : (
    <span class="nowrap" title={bothTimes(time)}>
      {formatDuration(now - time)} ago
    </span>
  );
}

const MAX_NAME_CHARS = 36;

export function Name({ text }: { text: string }) {
  return (
    <span title={text.length > MAX_NAME_CHARS ? shortened(text, 1000) : undefined}>
      {shortened(text, MAX_NAME_CHARS)}
    </span>
  );
}

/** Several agents can have one hostname, so a part of the id comes with it. */
export function AgentLink({ agent: { id, hostname } }: { agent: AgentRef }) {
  return (
    <span>
      <a href={addressOf("agent", { id })}>
        <Name text={hostname || id} />
      </a>
      {hostname && <small class="quiet id" data-id={shortened(shortId(id), 16)} />}
    </span>
  );
}

export function FrameworkLink({ framework: { id, name } }: { framework: FrameworkRef }) {
  return (
    <a href={addressOf("framework", { id })}>
      <Name text={name.trim() || id} />
    </a>
  );
}

export function AgentLinks({ agents }: { agents: readonly AgentRef[] }) {
  return (
    <span class="examples">
      {agents.map((agent) => (
        <AgentLink key={agent.id} agent={agent} />
      ))}
    </span>
  );
}

export const AGENT_COLUMN = asName(({ agent }: { agent?: AgentRef }) => agent && <AgentLink agent={agent} />);

export const FRAMEWORK_COLUMN = asName(
  ({ framework }: { framework?: FrameworkRef }) => framework && <FrameworkLink framework={framework} />,
);

export function TaskLink({ task }: { task: Pick<TaskRow, "id" | "framework" | "agent"> & { run?: string } }) {
  const { id, run, framework, agent } = task;
  return (
    <a href={addressOf("task", { id, framework: framework.id, agent: agent.id, run })}>
      <Name text={id} />
    </a>
  );
}

/** Any other scheme, such as `javascript:`, stays text. */
export function OutsideLink({ url }: { url: string }) {
  if (!URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) return <>{url}</>;
  return (
    <a href={new URL(url).href} target="_blank" rel="noreferrer noopener">
      {url}
    </a>
  );
}
