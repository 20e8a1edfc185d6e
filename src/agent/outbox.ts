import { ShutdownFrameworkAckMessage } from "../wire/generated/holdfast.js";
import * as internal from "../wire/generated/internal.js";
import type { AgentID, ExecutorID, FrameworkID, TaskState, TaskStatus } from "../wire/generated/mesos.js";
import type { MessageType } from "../wire/schema.js";
import type { AgentContext } from "./context.js";
import type { MasterLink } from "./master-link.js";

export interface ExecutorIds {
  readonly framework_id: FrameworkID;
  readonly executor_id: ExecutorID;
}

/** What the agent's work tells the master. Each method returns false, and sends nothing, unless it is registered. */
export class Outbox {
  constructor(
    private readonly agent: AgentContext,
    private readonly master: MasterLink,
  ) {}

  sendUpdate(frameworkId: string, status: TaskStatus, latest_state?: TaskState): boolean {
    const framework_id = { value: frameworkId };
    const { executor_id, agent_id: slave_id, timestamp = 0, uuid } = status;
    const update = { framework_id, executor_id, slave_id, status, timestamp, uuid, latest_state };
    return this.send(internal.StatusUpdateMessage, () => ({ update, pid: this.agent.ownPid }));
  }

  confirmShutdown(frameworkId: string): boolean {
    const framework_id = { value: frameworkId };
    return this.send(ShutdownFrameworkAckMessage, (agent_id) => ({ agent_id, framework_id }));
  }

  sendExit(ids: ExecutorIds, status: number): boolean {
    return this.send(internal.ExitedExecutorMessage, (slave_id) => ({ ...ids, slave_id, status }));
  }

  sendMessage(ids: ExecutorIds, data: Uint8Array): boolean {
    return this.send(internal.ExecutorToFrameworkMessage, (slave_id) => ({ ...ids, slave_id, data }));
  }

  sendOperationStatus(message: internal.UpdateOperationStatusMessage): boolean {
    return this.send(internal.UpdateOperationStatusMessage, (slave_id) => ({ ...message, slave_id }));
  }

  private send<T>(type: MessageType<T>, messageFrom: (id: AgentID) => NoInfer<T>): boolean {
    const { id } = this.agent.info();
    if (!this.master.isRegistered || id === undefined) return false;
    this.master.send(type, messageFrom(id));
    return true;
  }
}
