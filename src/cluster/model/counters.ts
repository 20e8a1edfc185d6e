/** What has happened since this master started. Nothing in the core depends on these numbers. */

import { getOrAdd } from "../../collections/sets.js";
import { Tally } from "../../collections/tally.js";
import type {
  Offer_Operation,
  Offer_Operation_Type,
  OperationState,
  TaskState,
  TaskStatus,
} from "../../wire/generated/mesos.js";
import type { Call_Type, Event_Type } from "../../wire/generated/scheduler.js";
import { isTerminal } from "../../wire/meanings.js";
import type { FromAgent } from "../agent-protocol.js";
import type { Framework, Task } from "./records.js";

type Happening =
  | "agentRegistered"
  | "agentReturned"
  | "agentUnregistered"
  | "agentReplaced"
  | "agentQueuedAsUnreachable"
  | "agentMarkedUnreachable"
  | "recoveredAgentMarkedUnreachable"
  | "driverDeactivated"
  | "resubscription"
  | "unaccountedRelease"
  | "plannedTaskLoss"
  | "launch"
  | "emptyLaunch"
  | "validStatusUpdate"
  | "validOperationStatus"
  | "validExecutorMessage";
export type DroppedKind =
  | "agentMessage"
  | "schedulerCall"
  | "statusUpdate"
  | "acknowledgement"
  | "operationAcknowledgement"
  | "frameworkMessage"
  | "executorMessage";
class FrameworkCounters {
  readonly calls = new Tally<Call_Type>();
  readonly events = new Tally<Event_Type>();
  readonly offers = new Tally<"sent" | "accepted" | "declined" | "rescinded">();
  readonly operations = new Tally<Offer_Operation_Type>();
  readonly taskEnds = new Tally<TaskState>();
}

type Ending = Pick<TaskStatus, "state" | "source" | "reason">;

/** Every key is a name from the schema or from this file, so no peer can make a tally grow. */
export class Counters {
  readonly happenings = new Tally<Happening>();
  readonly dropped = new Tally<DroppedKind>();
  readonly agentMessages = new Tally<FromAgent["name"]>();
  /** Those from a subscribed scheduler, and subscriptions. Some of them are `ignoredCalls` too. */
  readonly calls = new Tally<Call_Type>();
  readonly ignoredCalls = new Tally<Call_Type>();
  readonly refusedCalls = new Tally<Call_Type>();
  readonly taskEnds = new Tally<TaskState>();
  /** By `state/source/reason`. */
  readonly taskEndReasons = new Tally();
  readonly operationEnds = new Tally<`${Offer_Operation_Type}/${OperationState}`>();
  private readonly frameworks = new WeakMap<Framework, FrameworkCounters>();

  of(framework: Framework): FrameworkCounters {
    return getOrAdd(this.frameworks, framework, () => new FrameworkCounters());
  }

  /** To be called before the task changes. One whose framework was told that it is lost has been counted. */
  countTaskEnd({ state, loss, tenancy }: Task, ending: Ending, isPlannedLoss: boolean): void {
    if (isTerminal(state) || (loss && isTerminal(loss.status.state))) return;
    if (ending.state === "TASK_UNREACHABLE") this.countReason(ending);
    if (!isTerminal(ending.state)) return;
    this.countRefusedTask(ending);
    this.of(tenancy.framework).taskEnds.add(ending.state);
    if (isPlannedLoss) this.happenings.add("plannedTaskLoss");
  }

  /** As in Mesos, a task that was refused counts for the cluster, but not for its framework. */
  countRefusedTask(ending: Ending): void {
    this.taskEnds.add(ending.state);
    this.countReason(ending);
  }

  countOperationEnd({ type }: Offer_Operation, end: OperationState): void {
    this.operationEnds.add(`${type ?? "UNKNOWN"}/${end}`);
  }

  private countReason({ state, source, reason }: Ending): void {
    if (source && reason) this.taskEndReasons.add(`${state}/${source}/${reason}`);
  }
}
