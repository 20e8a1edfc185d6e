/** The metrics of what schedulers and agents send. */

import type { Tally } from "../../../collections/tally.js";
import type { Call_Type } from "../../../wire/generated/scheduler.js";
import type { FromAgent } from "../../agent-protocol.js";
import type { Counters } from "../../model/counters.js";
import type { State } from "../../model/state.js";
import { counter, type Family, type Sample, sample } from "./family.js";

/** Mesos names each after the v0 message that does the same. */
const CALLS: Readonly<Record<string, Call_Type>> = {
  framework_to_executor: "MESSAGE",
  kill_task: "KILL",
  operation_status_update_acknowledgement: "ACKNOWLEDGE_OPERATION_STATUS",
  reconcile_operations: "RECONCILE_OPERATIONS",
  reconcile_tasks: "RECONCILE",
  resource_request: "REQUEST",
  revive_offers: "REVIVE",
  status_update_acknowledgement: "ACKNOWLEDGE",
  suppress_offers: "SUPPRESS",
  unregister_framework: "TEARDOWN",
};

const AGENT_MESSAGES: Readonly<Record<string, FromAgent["name"]>> = {
  executor_to_framework: "executorMessage",
  exited_executor: "executorExited",
  operation_status_update: "operationStatus",
  register_slave: "register",
  reregister_slave: "reregister",
  status_update: "statusUpdate",
  unregister_slave: "unregister",
  update_slave: "updateAgent",
};

export function messageFamilies({ counters }: State): Family[] {
  return [
    counter("messages", "Calls and messages taken, under Mesos's names for them.", [
      ...received(counters).map(([type, value]) => sample(`master/messages_${type}`, value, { type })),
      // Mesos counts here what comes before it has recovered. This master reads no socket until then.
      { key: "master/dropped_messages", value: 0 },
    ]),
    counter("relayed_messages", "Messages to pass on, by whether that could be done.", relayed(counters)),
    counter(
      "ignored_inputs",
      "Inputs that were ignored. The log says why.",
      byLabel("kind", counters.dropped),
    ),
    counter("refused_calls", "Schedulers' calls that were refused.", byLabel("type", counters.refusedCalls)),
  ];
}

function received({ calls, agentMessages, happenings }: Counters): [type: string, count: number][] {
  const named = <Key extends string>(keys: Readonly<Record<string, Key>>, tally: Tally<Key>) =>
    Object.entries(keys).map(([type, key]): [string, number] => [type, tally.of(key)]);
  return [
    ...named(CALLS, calls),
    ...named(AGENT_MESSAGES, agentMessages),
    ["register_framework", calls.of("SUBSCRIBE") - happenings.of("resubscription")],
    ["reregister_framework", happenings.of("resubscription")],
    ["deactivate_framework", happenings.of("driverDeactivated")],
    ["launch_tasks", happenings.of("launch")],
    ["decline_offers", calls.of("DECLINE") + happenings.of("emptyLaunch")],
  ];
}

function relayed({ calls, ignoredCalls, refusedCalls, agentMessages, happenings }: Counters): Sample[] {
  const split = (type: string, all: number, valid: number) => [
    sample(`master/valid_${type}`, valid, { type, valid: "true" }),
    sample(`master/invalid_${type}`, all - valid, { type, valid: "false" }),
  ];
  const ofCall = (type: string, call: Call_Type) =>
    split(type, calls.of(call) + refusedCalls.of(call), calls.of(call) - ignoredCalls.of(call));
  return [
    ofCall("framework_to_executor_messages", "MESSAGE"),
    ofCall("status_update_acknowledgements", "ACKNOWLEDGE"),
    ofCall("operation_status_update_acknowledgements", "ACKNOWLEDGE_OPERATION_STATUS"),
    split("status_updates", agentMessages.of("statusUpdate"), happenings.of("validStatusUpdate")),
    split(
      "operation_status_updates",
      agentMessages.of("operationStatus"),
      happenings.of("validOperationStatus"),
    ),
    split(
      "executor_to_framework_messages",
      agentMessages.of("executorMessage"),
      happenings.of("validExecutorMessage"),
    ),
  ].flat();
}

function byLabel(label: string, tally: ReadonlyMap<string, number>): Sample[] {
  return Array.from(tally, ([name, value]) => ({ value, labels: { [label]: name } }));
}
