import type { Call } from "../../wire/generated/scheduler.js";
import { parseUuid } from "../../wire/uuid.js";
import { validateSchedulerCall } from "./call.js";
import { FRAMEWORK_ID, type Row, testRules } from "./testing/fixtures.js";

const uuid = parseUuid("473c59c9-a0cd-4f2e-8f9f-961f703ad8dd") ?? new Uint8Array();
const agent_id = { value: "a1" };
const call = (more: Call) => () => validateSchedulerCall({ framework_id: FRAMEWORK_ID, ...more });
const withInfo = (id?: string) => ({
  framework_info: { user: "root", name: "f", id: id === undefined ? id : { value: id } },
});
const acknowledge = (bytes: Uint8Array) =>
  call({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id: { value: "t" }, uuid: bytes } });
const acknowledgeOperation = (more: Partial<Call["acknowledge_operation_status"]>) =>
  call({
    type: "ACKNOWLEDGE_OPERATION_STATUS",
    acknowledge_operation_status: { agent_id, operation_id: { value: "o" }, uuid, ...more },
  });

const WITH_BODY = [
  "SUBSCRIBE",
  "ACCEPT",
  "DECLINE",
  "ACCEPT_INVERSE_OFFERS",
  "DECLINE_INVERSE_OFFERS",
  "KILL",
  "SHUTDOWN",
  "ACKNOWLEDGE",
  "ACKNOWLEDGE_OPERATION_STATUS",
  "RECONCILE",
  "RECONCILE_OPERATIONS",
  "MESSAGE",
  "REQUEST",
  "UPDATE_FRAMEWORK",
] as const;
const WITHOUT_BODY = ["TEARDOWN", "REVIVE", "SUPPRESS", "UNKNOWN"] as const;

testRules([
  ...WITH_BODY.map(
    (type): Row => [`${type} without its body`, call({ type }), `'${type.toLowerCase()}' must be set`],
  ),
  ...WITHOUT_BODY.map((type): Row => [`a bare ${type}`, call({ type })]),
  ["a call with no type", call({}), "'type' must be set"],
  [
    "a call with no framework id",
    call({ type: "REVIVE", framework_id: undefined }),
    "'framework_id' must be set",
  ],
  ["a DECLINE of nothing", call({ type: "DECLINE", decline: {} })],
  ["a first subscription", call({ type: "SUBSCRIBE", framework_id: undefined, subscribe: withInfo() })],
  ["an empty id as none", call({ type: "SUBSCRIBE", framework_id: undefined, subscribe: withInfo("") })],
  ["a second subscription", call({ type: "SUBSCRIBE", subscribe: withInfo("f1") })],
  [
    "a subscription with one of its two ids",
    call({ type: "SUBSCRIBE", subscribe: withInfo() }),
    "'subscribe.framework_info.id' must be the same",
  ],
  ["an update", call({ type: "UPDATE_FRAMEWORK", update_framework: withInfo("f1") })],
  [
    "an update of another framework",
    call({ type: "UPDATE_FRAMEWORK", update_framework: withInfo("f2") }),
    "'update_framework.framework_info.id' must be the same",
  ],
  ["an acknowledgement", acknowledge(uuid)],
  ["a short uuid", acknowledge(uuid.slice(1)), "'acknowledge.uuid' must be the 16 bytes"],
  ["a uuid of no known version", acknowledge(new Uint8Array(16)), "'acknowledge.uuid' must be"],
  ["an operation's acknowledgement", acknowledgeOperation({})],
  [
    "an operation's bad uuid",
    acknowledgeOperation({ uuid: uuid.slice(1) }),
    "'acknowledge_operation_status.uuid'",
  ],
  [
    "an operation's acknowledgement with no agent",
    acknowledgeOperation({ agent_id: undefined }),
    ".agent_id' must be set",
  ],
]);
