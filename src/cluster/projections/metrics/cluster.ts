import type { Sight } from "../../access/sight.js";
import type { Books } from "../../allocator/types.js";
import type { State } from "../../model/state.js";
import type { Views } from "../views.js";
import { agentFamilies, registeredAgents } from "./agents.js";
import { type Family, gauge, sample } from "./family.js";
import { frameworkFamilies, perFrameworkFamilies } from "./frameworks.js";
import { messageFamilies } from "./messages.js";
import { roleFamilies } from "./roles.js";
import { operationFamilies, removalFamilies, taskFamilies } from "./work.js";

/** Collectors expect these. Messages and the allocator have no queue here, and answers no cache. */
const ALWAYS_ZERO = [
  "master/event_queue_messages",
  "allocator/event_queue_dispatches",
  "allocator/mesos/event_queue_dispatches",
  "master/http_cache_hits",
];

export interface MetricsView {
  readonly families: readonly Family[];
  /** Of each registered agent, and not yet added up. */
  readonly books: readonly Books[];
  /** Of the current frameworks. */
  readonly principals: ReadonlySet<string>;
}

/** One moment's metrics. Its cost follows the number of agents, frameworks and roles, but not of tasks. */
export function metricsView(
  state: State,
  views: Views,
  sight: Sight,
  withEachFramework: boolean,
  nowMs: number,
): MetricsView {
  const families = [
    ...agentFamilies(state),
    ...frameworkFamilies(state, nowMs),
    ...taskFamilies(state, views),
    ...operationFamilies(state),
    ...removalFamilies(state, views, nowMs),
    ...messageFamilies(state),
    ...roleFamilies(state, sight),
    ...(withEachFramework ? perFrameworkFamilies(state, views, sight, nowMs) : []),
    gauge("waiting_work", "Jobs in the backlog, and lanes with calls that are not yet done.", [
      sample("master/event_queue_dispatches", state.backlog.size, { place: "backlog" }),
      sample("master/event_queue_http_requests", state.busyLanes.size, { place: "lanes" }),
      ...ALWAYS_ZERO.map((key) => ({ key, value: 0 })),
    ]),
    gauge("registry_queued_writes", "Records that wait for the next commit.", [
      sample("registrar/queued_operations", state.turn.changed.size),
    ]),
  ];
  const principals = [...state.frameworks.values()].flatMap(({ info }) =>
    sight.framework(info) ? (info.principal ?? []) : [],
  );
  const books = registeredAgents(state).map(({ id }) => state.allocator.books(id));
  return { families, books, principals: new Set(principals) };
}
