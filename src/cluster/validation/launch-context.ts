import type { Resources } from "../../resources/resources.js";
import type { AgentInfo_Capability_Type, ExecutorInfo, Task } from "../../wire/generated/mesos.js";

/** What the rules for a launch need to know about one framework on one agent. */
export interface LaunchContext {
  readonly frameworkId: string;
  readonly agentId: string;
  readonly agentCapabilities: ReadonlySet<AgentInfo_Capability_Type>;
  /** The role of the offers. */
  readonly role: string;
  /** What is left of the offers. */
  readonly available: Resources;
  isTaskIdInUse(id: string): boolean;
  /** The executor with this id that is already on the agent. */
  executor(id: string): ExecutorInfo | undefined;
  /** Whether that description is without the parts that may hold a secret. */
  isKnownInPart(id: string): boolean;
  /** A command task runs under an executor that has the task's own id. */
  hasCommandTask(id: string): boolean;
  /** Any one of the tasks of an executor that is already on the agent. */
  taskOfExecutor(id: string): Task | undefined;
}
