import type { ReadonlyHistory } from "../../collections/history.js";
import { History } from "../../collections/history.js";
import { type Timer, Timers } from "../../collections/timers.js";
import type { InverseOffer, MasterInfo, TaskStatus } from "../../wire/generated/mesos.js";
import { Allocator } from "../allocator/allocator.js";
import type { ClusterConfig } from "../config.js";
import type { FrameworkId, OfferId } from "../ids.js";
import { Counters } from "./counters.js";
import { IdSource } from "./id-source.js";
import { Lane } from "./lane.js";
import type {
  Agent,
  Framework,
  HistoryEntry,
  Issuer,
  Machine,
  Offer,
  Operation,
  RoleQuota,
  RoleWeight,
  Task,
  Tombstone,
} from "./records.js";
import { AgentTable, FrameworkTable } from "./tables.js";
import { Turn } from "./turn.js";

/** The whole cluster. */
export interface State {
  readonly config: ClusterConfig;
  readonly master: MasterInfo;
  readonly ids: IdSource;
  readonly startedMs: number;
  readonly counters: Counters;

  readonly agents: AgentTable;
  readonly frameworks: FrameworkTable;
  readonly tombstones: ReadonlyMap<FrameworkId, Tombstone>;
  readonly offers: ReadonlyMap<OfferId, Offer>;
  /** By id, since an agent can report an operation of a framework that the master has not heard of. */
  readonly operationsByFramework: ReadonlyMap<FrameworkId, Set<Operation>>;
  readonly quotas: ReadonlyMap<string, RoleQuota>;
  readonly weights: ReadonlyMap<string, RoleWeight>;
  readonly machines: ReadonlyMap<string, Machine>;
  readonly issuers: ReadonlyMap<string, Issuer>;
  readonly history: Archive;
  /** Only claim.ts may book resources and free them. */
  readonly allocator: Omit<Allocator, "claim" | "release">;

  // The rest is the protocol's own.
  nowMs: number;
  turn: Turn;
  /** Until --agent_reregister_timeout has passed. */
  isNewlyStarted: boolean;
  /** The hostnames of the agents that may be offered, if not all may. */
  whitelist: ReadonlySet<string> | undefined;
  audience: Audience | undefined;
  /** Runs while the cluster is being handed over to Mesos. */
  handOver: Timer | undefined;
  /** Jobs that wait for a later turn: oldest first, and one for each subject. */
  readonly backlog: Map<object, () => void>;
  readonly operatorLane: Lane;
  /** For the subscriptions of frameworks that the master does not know. */
  readonly newcomerLane: Lane;
  /** Streams whose SUBSCRIBE waits in a lane. */
  readonly waitingStreams: Map<string, "open" | "closed">;
  /** Those with work that the next turn can do. */
  readonly busyLanes: Set<Lane>;
  readonly timers: Timers;
  /** Deadlines that agents must meet. They are put off by the time that the master itself was stalled. */
  readonly agentTimers: Timers;
  readonly unreachableQueue: UnreachableQueue;
  readonly notices: Notices;
}

const MAX_CHANGES = 10_000;

/** The history, apart from what each framework has of it. */
interface Archive {
  readonly lastSerial: number;
  /** Of all that frameworks have. */
  readonly size: number;
  readonly changes: ReadonlyHistory<HistoryEntry<"change">>;
  /** Forgotten, and yet to be erased from the registry. */
  readonly expired: readonly HistoryEntry[];
}

/** Hears of changes as they are made, while anyone is subscribed to the operator API's events. */
export interface Audience {
  agentAdded(agent: Agent): void;
  agentRemoved(agent: Agent): void;
  frameworkChanged(framework: Framework, change: "added" | "updated" | "removed"): void;
  taskAdded(task: Task): void;
  taskUpdated(task: Task, status: TaskStatus): void;
  /** Is called before an agent's word on a task is taken. Its result is called afterwards. */
  watchTask(task: Task): (update?: TaskStatus) => void;
}

export type Lapse = "it stopped answering pings" | "it did not re-register in time";

/** Agents that wait their turn to be marked unreachable, under --agent_removal_rate_limit or in a crowd. */
class UnreachableQueue {
  readonly waiting = new Map<Agent, Lapse>();
  nextPermitMs = 0;
  timer: Timer | undefined;
}

/** While one exists, its framework gets no other inverse offer for its agent. */
export interface Notice {
  readonly agent: Agent;
  readonly framework: Framework;
  /** Until it is answered or taken back. After that the notice stands for the framework's filter. */
  offer: InverseOffer | undefined;
  timer: Timer | undefined;
}

class Notices {
  readonly byAgent = new Map<Agent, Set<Notice>>();
  readonly byFramework = new Map<Framework, Set<Notice>>();
  readonly outstanding = new Map<OfferId, Notice>();
}
const UNACCOUNTED_RELEASE =
  "Broken invariant: resources were released that the books do not hold. A restart rebuilds the books";

export function createState(config: ClusterConfig, master: MasterInfo, nowMs: number): State {
  const ids = new IdSource(master.id);
  const allocator = new Allocator({
    roleLots: config.roleSorter === "random" ? ids.lot : undefined,
    frameworkLots: config.frameworkSorter === "random" ? ids.lot : undefined,
    allocationIntervalMs: config.allocationIntervalMs,
    minAllocatable: config.minAllocatableResources,
    fairSharingExcluded: new Set(config.fairSharingExcludedResourceNames),
    filterGpuResources: config.filterGpuResources,
    domain: config.domain,
    onUnaccounted: ({ agentId: agent, frameworkId: framework, role, resources }) => {
      state.counters.happenings.add("unaccountedRelease");
      state.turn.log("error", UNACCOUNTED_RELEASE, { agent, framework, role, resources: String(resources) });
    },
  });
  const agents = new AgentTable();
  const frameworks = new FrameworkTable(new History(config.maxCompletedFrameworks));
  const tombstones = new Map<FrameworkId, Tombstone>();
  const state: State = {
    config,
    master,
    ids,
    startedMs: nowMs,
    counters: new Counters(),
    agents,
    frameworks,
    tombstones,
    offers: new Map(),
    operationsByFramework: new Map(),
    quotas: new Map(),
    weights: new Map(),
    machines: new Map(),
    issuers: new Map(),
    history: { lastSerial: 0, size: 0, changes: new History(MAX_CHANGES), expired: [] },
    allocator,
    nowMs,
    turn: new Turn(0, { agents, frameworks, tombstones }),
    isNewlyStarted: true,
    whitelist: undefined,
    audience: undefined,
    handOver: undefined,
    backlog: new Map(),
    operatorLane: new Lane(),
    newcomerLane: new Lane(),
    waitingStreams: new Map(),
    busyLanes: new Set(),
    timers: new Timers(),
    agentTimers: new Timers(),
    unreachableQueue: new UnreachableQueue(),
    notices: new Notices(),
  };
  return state;
}
