/** What v0 drivers send, as the same calls that the HTTP API takes. */

import { frameworkIdOf, type Input } from "../cluster/index.js";
import * as internal from "../wire/generated/internal.js";
import type { AgentID, FrameworkInfo } from "../wire/generated/mesos.js";
import type { Call } from "../wire/generated/scheduler.js";
import { Call as CallV0 } from "../wire/generated/scheduler-v0.js";
import type { MessageType } from "../wire/schema.js";
import { type Reader, reader } from "./inbound.js";

/** libmesos sends `Call`. The Go driver and older releases of libmesos send a message for each kind of call. */
export const DRIVER_READERS: readonly [string, Reader][] = [
  reader(CallV0, (call, { from }) => callFrom(from, fromV0(call), call.subscribe?.force)),

  reader(internal.RegisterFrameworkMessage, ({ framework }, { from }) =>
    framework.id?.value
      ? { type: "driverError", message: "A first registration must not have an 'id'. Re-register instead" }
      : callFrom(from, subscription(framework)),
  ),
  reader(internal.ReregisterFrameworkMessage, ({ framework, failover }, { from }) =>
    framework.id?.value
      ? callFrom(from, subscription(framework), failover)
      : { type: "driverError", message: "A re-registration needs the framework's 'id'. Register instead" },
  ),
  reader(internal.DeactivateFrameworkMessage, ({ framework_id }, { from }) => ({
    type: "driverDeactivated",
    pid: from,
    frameworkId: frameworkIdOf(framework_id),
  })),

  asCall(internal.UnregisterFrameworkMessage, () => ({ type: "TEARDOWN" })),
  asCall(internal.ResourceRequestMessage, ({ requests }) => ({ type: "REQUEST", request: { requests } })),
  asCall(internal.ReviveOffersMessage, ({ roles }) => ({ type: "REVIVE", revive: { roles } })),
  asCall(internal.KillTaskMessage, ({ task_id, kill_policy }) => ({
    type: "KILL",
    kill: { task_id, kill_policy },
  })),
  asCall(internal.LaunchTasksMessage, ({ offer_ids, filters, tasks }) =>
    tasks?.length
      ? {
          type: "ACCEPT",
          accept: { offer_ids, filters, operations: [{ type: "LAUNCH", launch: { task_infos: tasks } }] },
        }
      : { type: "DECLINE", decline: { offer_ids, filters } },
  ),
  asCall(internal.StatusUpdateAcknowledgementMessage, (body) => ({
    type: "ACKNOWLEDGE",
    acknowledge: renamed(body),
  })),
  asCall(internal.FrameworkToExecutorMessage, (body) => ({ type: "MESSAGE", message: renamed(body) })),
  asCall(internal.ReconcileTasksMessage, ({ statuses }) => ({
    type: "RECONCILE",
    reconcile: { tasks: statuses },
  })),
];

function callFrom(pid: string, call: Call, force = false): Input {
  return { type: "schedulerCall", from: { kind: "driver", pid, force }, call };
}

function asCall<Body extends Pick<Call, "framework_id">>(
  type: MessageType<Body>,
  toCall: (body: Body) => Call,
): [string, Reader] {
  return reader(type, (body, { from }) =>
    callFrom(from, { ...toCall(body), framework_id: body.framework_id }),
  );
}

function subscription(framework_info: FrameworkInfo): Call {
  return { type: "SUBSCRIBE", framework_id: framework_info.id, subscribe: { framework_info } };
}

function fromV0(call: CallV0): Call {
  const { kill, shutdown, acknowledge, acknowledge_operation_status, message, reconcile } = call;
  return {
    ...call,
    kill: kill && renamed(kill),
    shutdown: shutdown && renamed(shutdown),
    acknowledge: acknowledge && renamed(acknowledge),
    acknowledge_operation_status: acknowledge_operation_status && renamed(acknowledge_operation_status),
    message: message && renamed(message),
    reconcile: reconcile && { tasks: reconcile.tasks?.map(renamed) },
  };
}

/** v0 says "slave" for "agent". */
function renamed<Body extends { slave_id?: AgentID }>(body: Body): Body & { agent_id: Body["slave_id"] } {
  return { ...body, agent_id: body.slave_id };
}
