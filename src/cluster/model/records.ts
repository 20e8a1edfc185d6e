import type { ReadonlyHistory } from "../../collections/history.js";
import type { Timer } from "../../collections/timers.js";
import type { Resources } from "../../resources/resources.js";
import type { StatusUpdateAcknowledgementMessage } from "../../wire/generated/internal.js";
import type {
  AgentID,
  AgentInfo,
  AgentInfo_Capability_Type,
  ExecutorID,
  ExecutorInfo,
  FrameworkID,
  FrameworkInfo,
  KillPolicy,
  NetworkInfo,
  ResourceProviderInfo,
  TaskInfo,
  TaskState,
  TaskStatus,
  Unavailability,
  UUID,
  Operation as WireOperation,
  Task as WireTask,
} from "../../wire/generated/mesos.js";
import type {
  RemovalCause,
  StoredAgent_Drain,
  StoredHistory,
  StoredMachine,
} from "../../wire/generated/registry.js";
import type { OfferConstraints } from "../../wire/generated/scheduler.js";
import type { ToAgent } from "../agent-protocol.js";
import type { Allocation, Quota } from "../allocator/types.js";
import type { AgentId, ExecutorId, FrameworkId, OfferId, TaskId } from "../ids.js";
import type { SchedulerLink } from "../inputs.js";
import type { Contact, TenancyContact } from "./contact.js";
import type { Evidence } from "./evidence.js";
import type { SchedulerContact } from "./lane.js";

/** What one task, executor or disk operation holds on one agent. */
export interface Claim {
  readonly allocation: Allocation;
  /** Unset for as long as the resources are held. */
  readonly endedBy: Evidence | undefined;
  readonly tenancy?: Tenancy;
}

export type AgentState =
  /** RECOVERED is known from the registry, and has not yet returned to this master. */
  | { readonly name: "CONNECTED" | "DISCONNECTED" | "RECOVERED" }
  | { readonly name: "UNREACHABLE"; readonly sinceMs: number; readonly orphanAtMs: number }
  /** Written off. One that LEFT unregistered or was replaced. Only one that is GONE may not return. */
  | { readonly name: "ORPHANED" | "LEFT" | "GONE"; readonly sinceMs: number };

/** What an agent says of itself when it registers. */
export interface Profile {
  readonly info: AgentInfo;
  readonly version: string;
  readonly capabilities: ReadonlySet<AgentInfo_Capability_Type>;
  readonly acknowledgesShutdown: boolean;
}

export interface Provider {
  readonly info: ResourceProviderInfo;
  readonly resourceVersion: UUID;
}

export interface WorkIds {
  readonly tasks: ReadonlySet<TaskId>;
  readonly executors: ReadonlySet<ExecutorId>;
}

export interface WrittenOffWork extends WorkIds {
  /** If a launch or an operation was unanswered: the first ping that was to follow it. */
  readonly nextPing: number | undefined;
}

/** The acknowledgement of a task's last update. */
export interface RecentAcknowledgement {
  readonly message: StatusUpdateAcknowledgementMessage;
  /** Whether it is stored. Otherwise, if it is lost, the agent's next inventory shows that. */
  readonly durable: boolean;
  /** The first ping after it was last sent. */
  readonly nextPing: number;
}

export interface Agent {
  readonly kind: "agent";
  readonly id: AgentId;
  /** Shared by all of its tasks and their statuses. */
  readonly wireId: AgentID;
  readonly pid: string;
  readonly profile: Profile;
  readonly state: AgentState;
  readonly registeredMs: number;
  readonly reregisteredMs: number | undefined;
  /** Whether it has used its id. Until then, it may have missed it, or hold another. */
  readonly knowsId: boolean;
  /** By an operator. It is not offered until it is reactivated. */
  readonly deactivated: boolean;
  readonly drain: StoredAgent_Drain | undefined;
  /** Only a backup or an import says that it was marked gone. It may return, deactivated. */
  readonly isHeldGone: boolean;

  readonly total: Resources;
  readonly resourceVersion: UUID | undefined;
  readonly providers: ReadonlyMap<string, Provider>;
  /** The parts of `total` that a pending operation may or may not have changed. */
  readonly unconfirmedResources: ReadonlySet<"own" | "providers">;
  /** Frameworks that have live work here whose resources the master does not know. */
  readonly unaccounted: ReadonlySet<FrameworkId>;

  readonly offers: ReadonlySet<Offer>;
  readonly tenancies: ReadonlyMap<FrameworkId, Tenancy>;
  readonly operations: ReadonlyMap<string, Operation>;
  /** By the update's UUID, oldest first. */
  readonly recentAcknowledgements: ReadonlyMap<string, RecentAcknowledgement>;
  /** The newest of those for each framework and task id. */
  readonly acknowledgedEnds: ReadonlyMap<string, RecentAcknowledgement>;
  /** What it had when it was written off, to be stopped if it returns. */
  readonly writtenOff: ReadonlyMap<FrameworkId, WrittenOffWork>;
  /** What only a backup says is to be stopped. It waits for an operator. */
  readonly heldKills: ReadonlyMap<FrameworkId, WorkIds>;
  /** From a status of one of its tasks, for the next ones to share. */
  readonly lastNetworks: readonly NetworkInfo[] | undefined;
  readonly contact: Contact;
}

export type FrameworkState =
  /** INACTIVE is a v0 driver that has asked for no more offers, on its way to stopping. */
  | { readonly name: "ACTIVE" | "INACTIVE"; readonly link: SchedulerLink }
  /** RECOVERED is known from the registry or an agent, and has not subscribed to this master. */
  | { readonly name: "DISCONNECTED" | "RECOVERED" }
  | { readonly name: "REMOVING"; readonly cause: RemovalCause }
  | { readonly name: "REMOVED"; readonly cause: RemovalCause; readonly removedMs: number };

export interface Framework {
  readonly kind: "framework";
  readonly id: FrameworkId;
  /** Shared by all of its tasks. */
  readonly wireId: FrameworkID;
  readonly info: FrameworkInfo;
  readonly constraints: OfferConstraints | undefined;
  readonly state: FrameworkState;
  /** The v0 driver that last subscribed, whether or not it is still connected. */
  readonly pid: string | undefined;
  readonly registeredMs: number;
  readonly reregisteredMs: number | undefined;
  /** What its newest subscription to this master asked for, and did not get. */
  readonly unapplied: Partial<Pick<FrameworkInfo, "user" | "checkpoint">> | undefined;
  /** False while it is known only from an agent, an import or a backup. */
  readonly hasSubscribed: boolean;
  /** It may have work on agents that the registry does not know, and that still have time to return. */
  readonly predatesRegistry: boolean;

  readonly offers: ReadonlySet<Offer>;
  readonly tenancies: ReadonlyMap<AgentId, Tenancy>;
  /** Nearly always one for each id, but an id used on two agents is two tasks. */
  readonly tasks: ReadonlyMap<TaskId, readonly Task[]>;
  /** Ended tasks whose agents may no longer have the last update, so that the master must deliver it. */
  readonly undelivered: ReadonlySet<Task>;
  readonly past: Past;
  readonly contact: SchedulerContact;
}

/** One record of the history. It never changes, and has one of the fields of `StoredHistory`. */
export type HistoryEntry<Field extends keyof StoredHistory = "serial"> = {
  readonly kind: "history";
  readonly record: StoredHistory & Required<Pick<StoredHistory, Field>>;
  /** About the bytes that it takes in the registry. */
  readonly size: number;
};

/** A framework's part of the history. */
export interface Past {
  /** Mesos's completed tasks. */
  readonly runs: ReadonlyHistory<HistoryEntry<"run">>;
  /** Those that Mesos would not list: refused launches, and write-offs of tasks that came back. */
  readonly unlisted: ReadonlyHistory<HistoryEntry<"run">>;
  readonly releases: ReadonlyHistory<HistoryEntry<"release">>;
  /** Set while it is REMOVED. */
  readonly removal: HistoryEntry<"framework"> | undefined;
  readonly size: number;
}

/** What is remembered of a removed framework, to refuse its scheduler and to recognise its work. */
export interface Tombstone {
  readonly kind: "tombstone";
  readonly id: FrameworkId;
  readonly info: FrameworkInfo;
  readonly cause: RemovalCause;
  readonly removedMs: number;
  /** How many agents were written off while its removal waited for them. */
  readonly unconfirmed: number | undefined;
}

/** What one framework has on one agent. A removal waits for each of its tenancies separately. */
export interface Tenancy {
  readonly agent: Agent;
  readonly framework: Framework;
  /** Those that hold a claim, and ended ones until their last update is acknowledged. */
  readonly tasks: ReadonlyMap<TaskId, Task>;
  readonly executors: ReadonlyMap<ExecutorId, Executor>;
  readonly claimCount: number;
  /** Its tasks are often all of one size, and can then share this. */
  readonly lastAllocation: Allocation | undefined;
  /** In sending order. */
  readonly outbox: ReadonlySet<OutboxEntry>;
  readonly contact: TenancyContact;
}

/** One task, or one task group. */
export interface Launch {
  readonly kind: "launch";
  readonly sequence: number;
  readonly members: readonly { readonly task: Task; readonly info: TaskInfo }[];
  readonly groupExecutor: ExecutorInfo | undefined;
  /** A command task's executor has the task's id. */
  readonly executorId: ExecutorId;
}

export type OutboxEntry =
  Launch | { readonly kind: "message"; readonly executorId: ExecutorId; readonly message: ToAgent };

/** How far a task's launch has got. `nextPing` is the first ping after the launch. */
export type Progress =
  | { readonly stage: "queued"; readonly launch: Launch }
  | { readonly stage: "sent"; readonly sequence: number; readonly nextPing: number }
  /** An inventory left it out, or an earlier master sent it. The agent is asked about it until it answers. */
  | { readonly stage: "asked"; readonly nextPing: number }
  | { readonly stage: "seen" };

/** The update that the agent repeats until the framework acknowledges it. */
export interface Delivery {
  readonly state: TaskState;
  readonly uuid: Uint8Array;
  /** Whether the agent's inventory lists the task until then. It leaves out tasks that it never started. */
  readonly listed: boolean;
}

/** The master has spoken for the task's agent, and told the framework that the task is lost or unreachable. */
export interface Loss {
  readonly status: TaskStatus;
  /** The task has come back all the same, and is being stopped without its framework hearing of it. */
  readonly isCondemned: boolean;
}

/** One task on one agent. It holds a claim exactly while `state` is not terminal. */
export interface Task extends Claim {
  readonly kind: "task";
  readonly id: TaskId;
  readonly tenancy: Tenancy;
  /** The history's serial when its record began. With its id, it names this run. */
  readonly run: number;
  /** When its claim ended. */
  readonly endedMs: number | undefined;
  /** As it was launched, or as an inventory corrects that. Its `state` and `statuses` are not kept up. */
  readonly description: WireTask;
  /** As the agent last reported it, which can be ahead of the update being delivered. */
  readonly state: TaskState;
  readonly statuses: readonly TaskStatus[];
  readonly delivering: Delivery | undefined;
  readonly progress: Progress;
  /** While it is set, the framework may use the id on another agent, unless this one is unreachable. */
  readonly loss: Loss | undefined;
  readonly kill: { readonly policy: KillPolicy | undefined; readonly turn?: number } | undefined;
}

/** An agent reports an executor's exit once or never, so the master cannot always know whether one runs. */
export type ExecutorStage =
  /** Every launch that brings it is still in the outbox. */
  | "queued"
  /** It may never have started. An update from it shows that it did. */
  | "starting"
  | "running"
  /** It may have exited. An update may have waited in a queue, so only an inventory shows that it has not. */
  | "missing";

/** A custom or default executor. The one that an agent makes for a command task has no claim of its own. */
export interface Executor extends Claim {
  readonly kind: "executor";
  readonly id: ExecutorId;
  readonly tenancy: Tenancy;
  readonly info: ExecutorInfo;
  /** It was recovered without the parts of `info` that may hold a secret, and no inventory has listed it since. */
  readonly isPartial: boolean;
  readonly stage: ExecutorStage;
  /** The status of an exit that may have been that of an earlier executor with its id. */
  readonly ambiguousExit: number | undefined;
  /** It is being stopped without its framework hearing of it. */
  readonly isCondemned: boolean;
}

export type Work = Task | Executor;

/** An operation other than a launch, from when it is accepted until its last status is acknowledged. */
export interface Operation {
  readonly kind: "operation";
  /** Its UUID, as text. */
  readonly key: string;
  readonly agent: Agent;
  /** Absent for an operator's operation. */
  readonly frameworkId: FrameworkId | undefined;
  readonly providerId: string | undefined;
  readonly record: WireOperation;
  /** Only CREATE_DISK and DESTROY_DISK have one. The others take effect when they are accepted. */
  readonly claim: Claim | undefined;
}

export interface Offer {
  readonly id: OfferId;
  readonly framework: Framework;
  readonly agent: Agent;
  readonly allocation: Allocation;
  /** As in Mesos, an offer shows its agent as it was when the offer was made. */
  readonly agentInfo: AgentInfo;
  readonly agentPid: string;
  readonly executorIds: readonly ExecutorID[];
  readonly unavailability: Unavailability | undefined;
  readonly madeMs: number;
  readonly timeout: Timer | undefined;
  /** Set while it waits its turn to be taken back. Its framework is not told of one that is to be discarded. */
  readonly withdrawal: "rescind" | "discard" | undefined;
  /** It is the rest of one that is being accepted, and its framework is never told of it. */
  readonly isSetAside: boolean;
}

export interface Machine {
  readonly kind: "machine";
  readonly key: string;
  readonly record: StoredMachine;
}

/** A role's quota, which has at least one guarantee or limit. */
export interface RoleQuota extends Quota {
  readonly kind: "quota";
  readonly role: string;
}
/** A weight that an operator has set. One of 1 is stored too, since it is listed and overrides `--weights`. */
export interface RoleWeight {
  readonly kind: "weight";
  readonly role: string;
  readonly weight: number;
}

/** A master that gave agents their ids. */
export interface Issuer {
  readonly kind: "issuer";
  readonly masterId: string;
  /** Those with a lower serial number that the registry does not have were written off, and then forgotten. */
  readonly forgottenBelow: number;
}

/** Stands among records that may be out of date, such as a backup's, until a master has started from them. */
export const RESTORATION = { kind: "restoration", name: "pending" } as const;

/** The same for an import, or for records that were handed over to Mesos. Only these may be replaced by an import. */
export const SUPERSEDED = { kind: "restoration", name: "superseded" } as const;

/** Each of these is one record of the registry. */
export type Storable =
  | Framework
  | Tombstone
  | Agent
  | Machine
  | Work
  | Operation
  | RoleQuota
  | RoleWeight
  | Issuer
  | HistoryEntry
  | typeof RESTORATION
  | typeof SUPERSEDED;
