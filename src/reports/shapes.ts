/** What the master answers under `/holdfast/`. Times are seconds since the epoch, by the master's clock. */
import type { Label, Resource, TaskState, Value_Range } from "../wire/generated/mesos.js";

/** By resource name, in Mesos's units. Ranges and sets count their members. */
export type Amounts = Readonly<Record<string, number>>;

/** The parts add up to `total`, except on an agent that reports more work than it has room for. */
export interface Split {
  readonly total: number;
  readonly used: number;
  /** By frameworks that are REMOVING. */
  readonly held: number;
  readonly offered: number;
  readonly free: number;
  /** Not in use, on an agent that is not being offered. */
  readonly unavailable: number;
}

/** By the name of a scalar resource. Revocable resources are left out. */
export type Splits = Readonly<Record<string, Split>>;

export interface Paging {
  readonly offset?: number;
  /** 100 unless given. */
  readonly limit?: number;
}

export interface Query extends Paging {
  /** Only the one with this id. */
  readonly id?: string;
  /** A part of an id, a name, a role or a principal, in either case. Spaces around it do not count. */
  readonly search?: string;
  /** What a person means by this: an id, or else a name, or else the start of an id. Live ones come first. */
  readonly match?: string;
  /** `LIVE`, `ENDED`, or the name of a state. */
  readonly state?: string;
}

export interface FrameworkQuery extends Query {
  /** Only those with exactly this role. */
  readonly role?: string;
}

export interface TaskQuery extends Query {
  readonly framework_id?: string;
  readonly agent_id?: string;
  readonly run?: string;
}

/** The highest `limit`. */
export const EVERY_ROW = 2 ** 31 - 1;

export interface Page<Row> {
  readonly now: number;
  /** How many rows there are on all pages together. */
  readonly total: number;
  readonly offset: number;
  readonly rows: readonly Row[];
}

export const AGENT_STATES = [
  "CONNECTED",
  "DISCONNECTED",
  "RECOVERED",
  "UNREACHABLE",
  "ORPHANED",
  "LEFT",
  "GONE",
] as const;
export type AgentStateName = (typeof AGENT_STATES)[number];

export const AGENT_SERVICES = ["DEACTIVATED", "DRAINING", "DRAINED"] as const;
export type AgentService = (typeof AGENT_SERVICES)[number];

export const FRAMEWORK_STATES = [
  "ACTIVE",
  "INACTIVE",
  "DISCONNECTED",
  "RECOVERED",
  "REMOVING",
  "REMOVED",
] as const;
export type FrameworkStateName = (typeof FRAMEWORK_STATES)[number];

export interface Overview {
  readonly now: number;
  readonly cluster?: string;
  readonly master: { id: string; address: string; version: string; elected_at: number };
  /** Of every agent that is not written off. */
  readonly resources: Splits;
  readonly agents: Partial<Record<AgentStateName, number>>;
  /** Those that are not REMOVED. */
  readonly frameworks: Partial<Record<FrameworkStateName, number>>;
  /** Those that have not ended. */
  readonly tasks: Partial<Record<TaskState, number>>;
  /** Those of them whose latest health check failed. */
  readonly unhealthy_tasks: number;
  /** The frameworks that sit on offers, which nobody else can have meanwhile. Up to twenty, the worst first. */
  readonly overdue_offers: readonly {
    readonly framework: FrameworkRef;
    readonly count: number;
    readonly since: number;
  }[];
  readonly oldest_removal_began_at?: number;
  /** Orders from a backup or an import that wait for an operator. */
  readonly held_orders: number;
  /** How many frameworks have yet to subscribe here, and the first twenty. */
  readonly awaited_frameworks: { readonly total: number; readonly rows: readonly FrameworkRef[] };
}

export interface AgentRef {
  readonly id: string;
  readonly hostname: string;
}

export interface FrameworkRef {
  readonly id: string;
  readonly name: string;
}

export interface AgentStanding extends AgentRef {
  readonly state: AgentStateName;
  /** When it became unreachable, or was written off. */
  readonly since?: number;
  /** When the master will stop waiting for it, if it is unreachable. */
  readonly orphaned_at?: number;
  /** Set while it is CONNECTED, and has left a ping unanswered for three seconds. */
  readonly silence?: { readonly since: number; readonly unreachable_at: number };
  /** Every live task on it, by whether you may see it. */
  readonly live_tasks: number;
  readonly hidden_tasks: number;
  /** How it confirms a shutdown: the bundled agent acknowledges, and a stock one is asked. */
  readonly confirmation: "acknowledgement" | "asking";
  /** The ids of its persistent volumes, which are lost if it is marked gone. */
  readonly volumes: readonly string[];
}

export interface AgentRow extends AgentStanding {
  readonly address: string;
  /** Set while an operator keeps it out of offers. */
  readonly service?: AgentService;
  readonly version: string;
  readonly attributes: Readonly<Record<string, number | string>>;
  readonly registered_at: number;
  readonly resources: Splits;
  /** While it drains: those that have yet to acknowledge an end. `framework` is unset if you may not see it. */
  readonly awaited_schedulers?: readonly { readonly framework?: FrameworkRef; readonly is_away: boolean }[];
}

export interface Removal {
  readonly reason: "TEARDOWN" | "OPERATOR" | "FAILOVER_TIMEOUT";
  /** Who asked for it, if they had authenticated. */
  readonly principal?: string;
  readonly began_at: number;
  readonly finished_at?: number;
  readonly awaited_agents: number;
  /** How many were written off, and so never confirmed. */
  readonly unconfirmed_agents?: number;
  /** Whether its id is still barred. */
  readonly has_tombstone: boolean;
}

export interface FrameworkRow extends FrameworkRef {
  readonly state: FrameworkStateName;
  readonly user: string;
  /** What its newest subscription asked for, and did not get. */
  readonly unapplied?: { readonly user?: string; readonly checkpoint?: boolean };
  readonly principal?: string;
  readonly roles: readonly string[];
  readonly hostname?: string;
  /** As the framework gave it, so not always a URL. */
  readonly webui_url?: string;
  readonly capabilities: readonly string[];
  readonly failover_timeout?: number;
  readonly registered_at?: number;
  /** When it will be removed, unless its scheduler returns. */
  readonly removal_due_at?: number;
  readonly live_tasks: number;
  /** The live ones that you may not see. */
  readonly hidden_tasks: number;
  readonly offers: number;
  /** A shared volume counts for each of its users. */
  readonly resources: Amounts;
  readonly removal?: Removal;
}

export interface TaskEvent {
  readonly state: TaskState;
  readonly at?: number;
  readonly source?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly healthy?: boolean;
}

export interface TaskRow {
  readonly id: string;
  /** Tells it from other uses of its id. */
  readonly run: string;
  readonly name: string;
  readonly state: TaskState;
  /** Its launch was answered with an error, and nothing ran. */
  readonly refused?: true;
  /** Whether it holds its resources. */
  readonly live: boolean;
  /** It is live, and has been told to stop. */
  readonly stopping: boolean;
  /** By its latest status. Unset without a health check, and until the first has an outcome. */
  readonly healthy?: boolean;
  readonly framework: FrameworkRef;
  /** The hostname is empty for a launch that named no known agent. */
  readonly agent: AgentRef;
  readonly executor_id?: string;
  readonly user: string;
  readonly role?: string;
  readonly resources: Amounts;
  readonly ports: readonly Value_Range[];
  /** Of its container, which are its agent's unless it has a network of its own. */
  readonly ips: readonly string[];
  readonly labels: readonly Label[];
  /** When the master began and ended its claim, if it had one, and on what evidence. */
  readonly claimed_at?: number;
  readonly released_at?: number;
  readonly evidence?: string;
  /** Under the agent's work directory, once it has started. */
  readonly sandbox?: string;
  /** Oldest first. */
  readonly history: readonly TaskEvent[];
}

/** An id used on two agents is two tasks. */
export interface TaskAddress {
  readonly framework_id: string;
  readonly task_id: string;
  readonly agent_id?: string;
  /** The latest unless given. */
  readonly run?: string;
}

export interface HistoryQuery extends Paging, Partial<TaskAddress> {}

/** One moment of a timeline. */
export interface HistoryRow {
  readonly at: number;
  /** A `status` is shown only for one task. A `change` is an operator's. */
  readonly kind:
    | "claim"
    | "status"
    | "release"
    | "refusal"
    | "framework"
    | "confirmation"
    | "write-off"
    | "agent"
    | "change";
  readonly text: string;
  readonly task?: { readonly id: string; readonly run?: string };
  readonly framework?: FrameworkRef;
  readonly agent?: AgentRef;
  /** Who made a change, if they had authenticated, and from where. */
  readonly principal?: string;
  readonly address?: string;
}

export interface MachineRow {
  readonly hostname?: string;
  readonly ip?: string;
  readonly starts_at: number;
  /** Unset for a window without an end. */
  readonly ends_at?: number;
  readonly window: "PAST" | "CURRENT" | "COMING";
  /** Unset, like the answers, if you may not see the status of maintenance. */
  readonly is_down?: boolean;
  readonly agents: readonly AgentRef[];
  /** Up to five that have its hostname or its ip but not both, and so are not on it. */
  readonly near_misses: readonly (AgentRef & { readonly ip: string })[];
  /** Of the frameworks that have work there, and that you may see. */
  readonly answers?: Readonly<Record<"accepted" | "declined" | "awaited", readonly FrameworkRef[]>>;
}

export type ViewerAction = "drain" | "reactivate" | "mark_gone" | "teardown" | "drop_tombstone";

/** Who is asking, and what the ACLs allow them. */
export interface Viewer {
  readonly principal?: string;
  /** Whether reads are made as `principal`. Otherwise the ACLs show what they show to anyone. */
  readonly reads_as_principal: boolean;
  /** A change would first ask for a password, so `may` is not known, and has everything. */
  readonly must_sign_in: boolean;
  /** `teardown` covers killing a task too, and is for the `framework_id` that was given. */
  readonly may: readonly ViewerAction[];
  /** The lists of which the ACLs would hide something. */
  readonly hidden: readonly ("frameworks" | "tasks" | "roles" | "quotas" | "maintenance")[];
}

/** The last hour under this leader, oldest first. */
export interface UsageSeries {
  readonly now: number;
  readonly points: readonly { readonly at: number; readonly resources: Splits }[];
}

/** One agent that one removal waits for. */
export interface AwaitedRow {
  readonly framework: FrameworkRef;
  readonly began_at: number;
  /** The removal is a held order, so the agent has not been told. */
  readonly held?: true;
  readonly agent: AgentStanding;
  readonly tasks: number;
  readonly executors: number;
  readonly operations: number;
  readonly resources: Amounts;
}

export const HELD_KINDS = ["kill", "teardown", "drain", "down", "gone"] as const;
export type HeldDecision = "carry-out" | "discard";

/** An order that only a backup or an import vouches for, and that would stop something. */
export interface HeldRow {
  readonly kind: (typeof HELD_KINDS)[number];
  /** Unset for a teardown. */
  readonly agent?: AgentRef;
  /** Set for a kill or a teardown. */
  readonly framework?: FrameworkRef;
  /** What it would stop. */
  readonly tasks: number;
  readonly executors: number;
  /** For a kill, the first five of those. */
  readonly ids?: readonly string[];
  /** Set if the ACLs refuse you some decision. */
  readonly refused?: readonly HeldDecision[];
}

export interface ReservationQuery extends Paging {
  /** Only those in this framework's roles. */
  readonly framework_id?: string;
  readonly agent_id?: string;
  readonly role?: string;
}

/** A volume, or all else that one principal has reserved for one role on one agent. */
export interface ReservationRow {
  readonly agent: AgentRef;
  readonly role: string;
  /** Made by an operation, and so undone by one. A static one is in the agent's flags. */
  readonly dynamic: boolean;
  readonly principal?: string;
  readonly volume_id?: string;
  readonly resources: Amounts;
  /** Whether any task or executor uses it, and those of their frameworks that you may see. */
  readonly in_use: boolean;
  readonly used_by: readonly FrameworkRef[];
  /** The part that nothing uses, as UNRESERVE_RESOURCES and DESTROY_VOLUMES take it. */
  readonly unused: readonly Resource[];
}

/** As Mesos's `/roles` gives it. The amounts include those of the roles below it. */
export interface RoleRow {
  readonly name: string;
  readonly weight: number;
  readonly quota: { readonly guarantee: Amounts; readonly limit: Amounts; readonly consumed: Amounts };
  readonly allocated: Amounts;
  readonly offered: Amounts;
  readonly reserved: Amounts;
  readonly frameworks: readonly string[];
}

/** What keeps one agent from being offered to a framework in one role. */
export type OfferReason =
  | "not-connected"
  | "suppressed"
  | "has-offer"
  | "eligible"
  | "filtered"
  | "agent-out-of-reach"
  | "agent-deactivated"
  | "agent-held"
  | "agent-not-whitelisted"
  | "agent-executor-limit"
  | "agent-unsettled"
  | "agent-overcommitted"
  | "agent-lacks-capability"
  | "agent-too-small"
  | "gpu-agent"
  | "remote-region"
  | "constraints"
  | "full"
  | "held-by-removal"
  | "offered-elsewhere"
  | "reserved"
  | "framework-lacks-capability"
  | "quota-limit"
  | "quota-guarantee"
  | "hidden";

export interface Holder extends FrameworkRef {
  readonly agent_count: number;
  /** When its oldest such offer was made, or its removal began. */
  readonly since?: number;
  /** How much it holds of the resource that is short. */
  readonly amount?: number;
}

export interface OfferCause {
  readonly reason: OfferReason;
  /** Set if it is only this that is short. */
  readonly resource?: string;
  readonly agent_count: number;
  /** The first five. */
  readonly agents: readonly AgentRef[];
  /** When the first and the last of the filters end. */
  readonly until?: { readonly first: number; readonly last: number };
  /** Those that have the resources, up to ten. */
  readonly frameworks: readonly Holder[];
  /** Those whose reservations, limit or guarantees are in the way, up to ten. */
  readonly roles: readonly string[];
}

export interface WhyQuery {
  readonly framework_id: string;
  readonly role?: string;
  /** What must fit on one agent, such as `cpus:4;mem:8192`. */
  readonly needs?: string;
}

export interface OfferExplanation {
  readonly now: number;
  readonly needs?: Amounts;
  readonly framework: FrameworkRow;
  /** Each agent that is not written off counts under one cause in each role. None for a framework that is removed. */
  readonly roles: readonly { readonly role: string; readonly causes: readonly OfferCause[] }[];
  /** Roles past the first twenty. Ask for each by name. */
  readonly omitted_roles: readonly string[];
  /** What removals hold in the whole cluster, which can be why the offers that do come are too small. */
  readonly held_by_removals: Amounts;
}

export type LogFile = "stdout" | "stderr";

export interface LogQuery extends TaskAddress {
  /** `stdout` unless given. Or the path of any other file in the sandbox. */
  readonly file?: string;
  /** Where to begin. Below zero, it counts back from the end. */
  readonly offset?: number;
}

export interface LogPiece {
  /** Where `data` begins. It is less than was asked for if the file has been cut short. */
  readonly offset: number;
  /** Up to 64 KiB, in base64. */
  readonly data: string;
  /** Stands for the file. It changes when a new task takes the id, and offsets are then of another file. */
  readonly run: string;
}

export interface FilesQuery extends TaskAddress {
  /** Of a directory in the sandbox. Without it, the sandbox itself. */
  readonly path?: string;
}

export interface FileRow {
  readonly name: string;
  /** As `ls -l` shows it: `drwxr-xr-x`. */
  readonly mode: string;
  /** In bytes. */
  readonly size: number;
  readonly modified_at: number;
}
