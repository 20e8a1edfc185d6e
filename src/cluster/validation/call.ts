import type { FrameworkInfo } from "../../wire/generated/mesos.js";
import type { Call, Call_Type } from "../../wire/generated/scheduler.js";
import { isUuid } from "../../wire/uuid.js";
import { missingFor, type Problem } from "./problem.js";
import { validateSize } from "./size.js";

const REQUIRED_BODY: Record<Call_Type, keyof Call | undefined> = {
  UNKNOWN: undefined,
  SUBSCRIBE: "subscribe",
  TEARDOWN: undefined,
  ACCEPT: "accept",
  DECLINE: "decline",
  ACCEPT_INVERSE_OFFERS: "accept_inverse_offers",
  DECLINE_INVERSE_OFFERS: "decline_inverse_offers",
  REVIVE: undefined,
  SUPPRESS: undefined,
  KILL: "kill",
  SHUTDOWN: "shutdown",
  ACKNOWLEDGE: "acknowledge",
  ACKNOWLEDGE_OPERATION_STATUS: "acknowledge_operation_status",
  RECONCILE: "reconcile",
  RECONCILE_OPERATIONS: "reconcile_operations",
  MESSAGE: "message",
  REQUEST: "request",
  UPDATE_FRAMEWORK: "update_framework",
};

/** These are done in slices, or cost little whatever their size. */
const UNLIMITED: ReadonlySet<Call_Type> = new Set([
  "ACKNOWLEDGE",
  "DECLINE",
  "MESSAGE",
  "RECONCILE",
  "RECONCILE_OPERATIONS",
]);

/** Whether a call has the shape that its type asks for. It needs no knowledge of the cluster. */
export function validateSchedulerCall(call: Call): Problem {
  const { type } = call;
  if (type === undefined) return "'type' must be set to a scheduler call, such as SUBSCRIBE or ACCEPT";
  if (type !== "SUBSCRIBE" && !call.framework_id) {
    return `'framework_id' must be set for type ${type}; use the one from the SUBSCRIBED event`;
  }
  const body = REQUIRED_BODY[type];
  if (body && !call[body]) return missingFor(type, body);
  const tooLarge = UNLIMITED.has(type)
    ? undefined
    : validateSize(`The ${type} call`, type === "ACCEPT" ? call.accept?.offer_ids : call);
  if (tooLarge) return tooLarge;

  switch (type) {
    case "SUBSCRIBE":
      return validateSameId(call, "subscribe", call.subscribe?.framework_info);
    case "UPDATE_FRAMEWORK":
      return validateSameId(call, "update_framework", call.update_framework?.framework_info);
    case "ACKNOWLEDGE":
      return validateUuid("acknowledge", call.acknowledge?.uuid);
    case "ACKNOWLEDGE_OPERATION_STATUS":
      return call.acknowledge_operation_status?.agent_id
        ? validateUuid("acknowledge_operation_status", call.acknowledge_operation_status.uuid)
        : "'acknowledge_operation_status.agent_id' must be set; copy it from the status";
    default:
      return undefined;
  }
}

/** An empty id is as good as none. */
function validateSameId(call: Call, body: string, info: FrameworkInfo | undefined): Problem {
  if ((call.framework_id?.value ?? "") === (info?.id?.value ?? "")) return undefined;
  return `'framework_id' and '${body}.framework_info.id' must be the same`;
}

function validateUuid(body: string, uuid: Uint8Array | undefined): Problem {
  if (uuid && isUuid(uuid)) return undefined;
  return `'${body}.uuid' must be the 16 bytes of a UUID; copy it from the status`;
}
