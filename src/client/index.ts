export type { Credential } from "../flags/credentials.js";
export type * from "../reports/shapes.js";
export type { Call as OperatorCall, Response as OperatorResponse } from "../wire/generated/master.js";
export type {
  FrameworkInfo,
  Offer,
  Resource,
  TaskInfo,
  TaskState,
  TaskStatus,
} from "../wire/generated/mesos.js";
export type { Call as SchedulerCall } from "../wire/generated/scheduler.js";
export { MasterError } from "./errors.js";
export type { SchedulerEvent } from "./events.js";
export { type DrainOptions, Operator, type OperatorOptions } from "./operator.js";
export type { EventOptions, OperatorEvent } from "./operator-events.js";
export { Scheduler, type SchedulerOptions } from "./scheduler.js";
