/** `/holdfast/history`: one timeline for a task, a framework, an agent or the cluster, the latest first. */

import type { AgentBooks, AgentView, FrameworkView, Snapshot } from "../../../cluster/index.js";
import { isWriteOff } from "../../../cluster/index.js";
import { formatAmounts, formatState } from "../../../reports/format.js";
import type { HistoryRow } from "../../../reports/shapes.js";
import { explainRemoval } from "../../../reports/words/removals.js";
import { describeStatus } from "../../../reports/words/tasks.js";
import { Resources } from "../../../resources/resources.js";
import type { Read } from "../visit.js";
import { type LazyPage, pageOf, pagingIn } from "./paging.js";
import { choiceIn, claimTimeOf, type Run, runsOf, timeOf } from "./runs.js";
import { amountsIn, frameworkRef, secondsOf } from "./values.js";

/** There can be a few for each task, so only those on the page become rows. */
interface Moment {
  readonly at: number;
  row(): Omit<HistoryRow, "at">;
}

interface Sources {
  readonly frameworks: readonly FrameworkView[];
  readonly agents: readonly AgentBooks[];
  readonly changes: ReturnType<Snapshot["changes"]>;
}

const CONFIRMATIONS: Readonly<Record<string, string>> = {
  acknowledgement: "Confirmed the shutdown, by its acknowledgement",
  GET_FRAMEWORKS: "Confirmed the shutdown, when the master asked",
  inventory: "Confirmed the shutdown, by an inventory without the framework",
  "each claim": "Had nothing left: each task and executor had ended on evidence of its own",
  ORPHANED: "Never confirmed the shutdown: it stayed unreachable, and was orphaned",
  LEFT: "Never confirmed the shutdown: it left the cluster, or its machine was taken down",
  GONE: "Never confirmed the shutdown: it was marked gone",
};

export function historyReport(parameters: URLSearchParams): Read<Sources, LazyPage<HistoryRow>> {
  const [frameworkId, agentId, taskId] = ["framework_id", "agent_id", "task_id"].map(
    (name) => parameters.get(name) ?? undefined,
  );
  const [paging, isChosen] = [pagingIn(parameters), choiceIn(parameters)];

  function* momentsIn({ frameworks, agents, changes }: Sources): Iterable<Moment> {
    /** The serials between which a change can be about the run. */
    let span: [number, number] = [0, Number.POSITIVE_INFINITY];
    // Of two at one time, the one that is given first is listed first.
    for (const framework of frameworks) {
      if (taskId === undefined) yield* ofFramework(framework, agentId);
      for (const run of runsOf(framework)) {
        if (!isChosen(run) || run.description.task_id.value !== (taskId ?? run.description.task_id.value))
          continue;
        if (parameters.has("run")) span = [run.run, 1000 * (run.endedMs ?? Number.POSITIVE_INFINITY)];
        yield* ofRun(run, taskId !== undefined);
      }
    }
    if (frameworkId === undefined && taskId === undefined)
      for (const { agent } of agents) yield* ofAgent(agent);
    for (const { serial, change } of changes) {
      const { summary: text, principal, address, task_id, framework_id, agent_ids = [] } = change;
      const isAbout = task_id === (taskId ?? task_id) && framework_id === (frameworkId ?? framework_id);
      if (!isAbout || serial < span[0] || serial > span[1] + 1000) continue;
      if (agentId !== undefined && !agent_ids.includes(agentId)) continue;
      // It is recorded just after what it causes, and listed just before.
      yield { at: serial / 1e6 - 0.001, row: () => ({ kind: "change", text, principal, address }) };
    }
  }

  return {
    take: (snapshot) => ({
      frameworks: snapshot.frameworksWithHistory(frameworkId),
      agents: snapshot.agentBooks(agentId),
      changes: snapshot.changes(),
    }),
    show: async (sources, pacer) => {
      const moments: Moment[] = [];
      await pacer.each(momentsIn(sources), (moment) => void moments.push(moment));
      const rowOf = ({ at, row }: Moment) => ({ at: secondsOf(at * 1000), ...row() });
      return pageOf(pacer, moments, paging, ({ at }) => -at, rowOf);
    },
  };
}

function* ofRun(run: Run, withStatuses: boolean): Iterable<Moment> {
  const { description, statuses, endedMs, evidence } = run;
  const moment = (at: number, kind: HistoryRow["kind"], text: () => string): Moment => ({
    at,
    row: () => ({
      kind,
      text: text(),
      task: { id: description.task_id.value, run: String(run.run) },
      framework: frameworkRef(run.framework),
      agent: { id: description.agent_id.value, hostname: run.hostname },
    }),
  });
  const last = statuses.at(-1);
  if (run.refused) return yield moment(run.run / 1e6, "refusal", () => `Launch refused: ${last?.message}`);
  if (endedMs !== undefined) {
    const end = () =>
      withStatuses ? "" : `${describeStatus(last?.state === run.state ? last : { state: run.state })}. `;
    const later = run.returned ? ". Its agent later came back with it" : "";
    yield moment(endedMs / 1000, "release", () => `${end()}Resources released: ${evidence}${later}`);
  }
  // A run that never had a claim would otherwise leave no trace.
  const lastIfUnclaimed = run.isLive || endedMs !== undefined ? [] : statuses.slice(-1);
  for (const status of withStatuses ? statuses.toReversed() : lastIfUnclaimed)
    yield moment(timeOf(status) ?? run.run / 1e6, "status", () => describeStatus(status));
  const claim = () => `Claimed ${formatAmounts(amountsIn(Resources.fromWire(description.resources)))}`;
  if (claimTimeOf(run) !== undefined) yield moment(run.run / 1e6, "claim", claim);
}

function* ofFramework(view: FrameworkView, agentId: string | undefined): Iterable<Moment> {
  const { cause, removedMs, knownSinceMs } = view;
  const framework = frameworkRef(view);
  const moment = (atMs: number, text: string): Moment => ({
    at: atMs / 1000,
    row: () => ({ kind: "framework", text, framework }),
  });
  if (agentId === undefined) {
    if (removedMs !== undefined) yield moment(removedMs + 1, "Removed");
    if (cause) yield moment(cause.began_ms, `Removal began. ${explainRemoval(cause)}`);
    if (knownSinceMs !== undefined) yield moment(knownSinceMs, "Joined the cluster");
  }
  for (const { serial, release } of view.releases) {
    const { agent_id, hostname, confirmation } = release;
    if (agent_id !== (agentId ?? agent_id)) continue;
    const kind = isWriteOff(confirmation) ? "write-off" : "confirmation";
    const text = CONFIRMATIONS[confirmation] ?? confirmation;
    yield { at: serial / 1e6, row: () => ({ kind, text, framework, agent: { id: agent_id, hostname } }) };
  }
}

function* ofAgent({ id, profile, state, registeredMs, reregisteredMs }: AgentView): Iterable<Moment> {
  const agent = { id, hostname: profile.info.hostname };
  const moment = (atMs: number, text: string): Moment => ({
    at: atMs / 1000,
    row: () => ({ kind: "agent", text, agent }),
  });
  if ("sinceMs" in state)
    yield moment(state.sinceMs, state.name === "LEFT" ? "Left" : `Became ${formatState(state.name)}`);
  if (reregisteredMs !== undefined) yield moment(reregisteredMs, "Last re-registered");
  yield moment(registeredMs, "Registered");
}
