/** States, times and names. What a framework or an agent wrote only ever becomes text. */
import { formatDuration, formatState, formatTime } from "../../reports/format.js";
import type { AgentRef, FrameworkRef, TaskRow } from "../../reports/shapes.js";
import { addressOf } from "../route.js";

const TONES = {
  good: ["CONNECTED", "ACTIVE", "TASK_RUNNING"],
  held: ["REMOVING", "STOPPING", "TASK_KILLING", "DRAINING", "DISCONNECTED", "RECOVERED", "INACTIVE"],
  bad: [
    "UNREACHABLE",
    "ORPHANED",
    "DOWN",
    "TASK_FAILED",
    "TASK_ERROR",
    "TASK_LOST",
    "TASK_DROPPED",
    "TASK_UNREACHABLE",
    "TASK_GONE",
  ],
  busy: ["TASK_STAGING", "TASK_STARTING", "DEACTIVATED", "DRAINED"],
};

export function Badge({ state }: { state: string | false | undefined }) {
  if (!state) return null;
  const [tone = ""] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [];
  return <span class={`badge ${tone}`}>{formatState(state)}</span>;
}

/** Both times are the master's, so the browser's clock does not matter. */
export function Ago({ time, now }: { time: number | undefined; now: number }) {
  return time === undefined ? null : (
    <span class="nowrap" title={formatTime(time)}>
      {formatDuration(now - time)} ago
    </span>
  );
}

export function AgentLink({ agent: { id, hostname } }: { agent: AgentRef }) {
  return <a href={addressOf("agent", { id })}>{hostname || id}</a>;
}

export function FrameworkLink({ framework: { id, name } }: { framework: FrameworkRef }) {
  return <a href={addressOf("framework", { id })}>{name.trim() || id}</a>;
}

export function TaskLink({ task: { id, framework, agent } }: { task: TaskRow }) {
  return <a href={addressOf("task", { id, framework: framework.id, agent: agent.id })}>{id}</a>;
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
