import type { Resources } from "../../resources/resources.js";
import type { AgentInfo_Capability_Type, FrameworkInfo } from "../../wire/generated/mesos.js";

/** What the rules for an operation need to know about who asks for it, and about the agent. */
export interface OperationContext {
  readonly principal: string | undefined;
  /** Absent for an operator. */
  readonly frameworkInfo: FrameworkInfo | undefined;
  /** The role of the offers. Absent for an operator. */
  readonly role: string | undefined;
  readonly agentCapabilities: ReadonlySet<AgentInfo_Capability_Type>;
  readonly agentTotal: Resources;
  readonly agentClaimed: Resources;
}
