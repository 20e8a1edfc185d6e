import type { ScheduleAmendment } from "../wire/generated/holdfast.js";
import type { Schedule } from "../wire/generated/maintenance.js";
import type { DrainConfig, MachineID, Offer_Operation, WeightInfo } from "../wire/generated/mesos.js";
import type { QuotaConfig, QuotaRequest } from "../wire/generated/quota.js";
import type { Call } from "../wire/generated/scheduler.js";
import type { FromAgent } from "./agent-protocol.js";
import type { AgentId, FrameworkId, TaskId } from "./ids.js";

/** How a scheduler is connected. */
export type SchedulerLink =
  { readonly kind: "http"; readonly streamId: string } | { readonly kind: "driver"; readonly pid: string };

/** Where a call came from. An HTTP subscription carries the id of the stream that would serve it. */
export type Caller = (
  | { readonly kind: "http"; readonly streamId: string | undefined }
  | { readonly kind: "driver"; readonly pid: string; readonly force?: boolean }
) & {
  /** Who the sender authenticated as, if it did. */
  readonly principal?: string;
};

/** Where an agent's GET_FRAMEWORKS lists a framework. No answer is "unknown" too. */
export type AgentAnswer = "running" | "completed" | "unknown";

export type OperatorCommand = Change & {
  /** Who the operator authenticated as, if anyone. */
  readonly principal?: string;
  /** Where it came from, for the history. */
  readonly address?: string;
};

type Change =
  | { readonly type: "teardown" | "dropTombstone"; readonly frameworkId: FrameworkId }
  | { readonly type: "operate"; readonly agentId: AgentId; readonly operation: Offer_Operation }
  | { readonly type: "updateSchedule"; readonly schedule: Schedule }
  | { readonly type: "amendSchedule"; readonly amendment: ScheduleAmendment }
  | { readonly type: "machinesDown" | "machinesUp"; readonly machines: readonly MachineID[] }
  | { readonly type: "drainAgent"; readonly agentId: AgentId; readonly config: DrainConfig }
  | { readonly type: "deactivateAgent" | "reactivateAgent" | "markAgentGone"; readonly agentId: AgentId }
  | { readonly type: "updateQuota"; readonly configs: readonly QuotaConfig[]; readonly force: boolean }
  | { readonly type: "createQuota"; readonly request: QuotaRequest }
  | { readonly type: "removeQuota"; readonly role: string }
  | { readonly type: "updateWeights"; readonly weights: readonly WeightInfo[] }
  | {
      readonly type: "killTask";
      readonly frameworkId: FrameworkId;
      readonly taskId: TaskId;
      /** Needed only if the id is live on several agents. */
      readonly agentId: AgentId | undefined;
      /** Spares any other run of the id. */
      readonly run?: number;
    }
  /** Mesos is about to take over. It is repeated for as long as that holds. */
  | { readonly type: "handOver" }
  | ({ readonly type: "decideHeld"; readonly decision: "carry-out" | "discard" } & HeldOrderName);

/** A kill has an agent and a framework, a teardown only a framework, and the others only an agent. */
export interface HeldOrderName {
  readonly kind: "kill" | "teardown" | "drain" | "down" | "gone";
  readonly agentId?: AgentId;
  readonly frameworkId?: FrameworkId;
}

/** Everything that can happen to the cluster, apart from time passing. */
export type Input =
  /** `bytes` is the size that it was sent in. */
  | { readonly type: "schedulerCall"; readonly from: Caller; readonly call: Call; readonly bytes?: number }
  /** The reader of a stream, or the peer at `ip:port`, has fallen behind with what it is sent, or has caught up. */
  | { readonly type: "streamPace"; readonly streamId: string; readonly isBehind: boolean }
  | { readonly type: "linkPace"; readonly address: string; readonly isBehind: boolean }
  | { readonly type: "streamClosed"; readonly streamId: string }
  | { readonly type: "driverDeactivated"; readonly pid: string; readonly frameworkId: FrameworkId }
  | { readonly type: "operator"; readonly command: OperatorCommand; readonly bytes?: number }
  /** `actor` is the part of the master that the message was addressed to. */
  | {
      readonly type: "agentMessage";
      readonly from: string;
      readonly actor: string;
      readonly message: FromAgent;
      /** Who the sender authenticated as, if it did. */
      readonly principal?: string;
    }
  /** The master's own connection to `ip:port` broke, or could not be made. */
  | { readonly type: "linkBroken"; readonly address: string }
  /** A peer's connection to the master closed. */
  | { readonly type: "connectionClosed"; readonly pid: string }
  | { readonly type: "agentAnswered"; readonly question: Question; readonly answer: AgentAnswer }
  /** From now on, only agents with these hostnames are offered. */
  | { readonly type: "whitelist"; readonly hostnames: ReadonlySet<string> }
  /** Whether anyone is subscribed to the operator API's events. */
  | { readonly type: "audience"; readonly isPresent: boolean }
  /** The master could not act for this long, through no fault of any agent. */
  | { readonly type: "stalled"; readonly durationMs: number };

/** "Do you still have this framework?" Every question must get an answer. */
export interface Question {
  readonly id: number;
  readonly agentId: AgentId;
  readonly frameworkId: FrameworkId;
}

export interface Refusal {
  readonly status: "invalid" | "forbidden" | "notFound" | "conflict" | "unsupported" | "busy";
  readonly message: string;
}

/** What to tell whoever sent an input, once its turn is durable. A refused input changed nothing. */
export type Outcome =
  | {
      readonly status: "accepted" | "done";
      readonly ticket?: Ticket;
      /** It is done, but will not have the effect that was probably meant. */
      readonly notice?: string;
    }
  | Refusal;

/** Stands for a call that goes on in later turns. The last of them fills in its real outcome. */
export interface Ticket {
  outcome: Outcome | undefined;
}

export const ACCEPTED: Outcome = { status: "accepted" };
export const DONE: Outcome = { status: "done" };

export function refuse(status: Refusal["status"], message: string): Refusal {
  return { status, message };
}
