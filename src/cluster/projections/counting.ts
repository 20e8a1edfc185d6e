/** The counters that follow from inputs and effects alone. */

import type { Call, Call_Type } from "../../wire/generated/scheduler.js";
import type { Effect } from "../effects.js";
import { frameworkIdOf } from "../ids.js";
import type { Input, Outcome } from "../inputs.js";
import type { State } from "../model/state.js";

/** @param wasIgnored Whether the input, or a part of it, was dropped. */
export function countInput(state: State, input: Input, outcome: Outcome, wasIgnored: boolean): void {
  const { counters } = state;
  if (input.type === "agentMessage") counters.agentMessages.add(input.message.name);
  if (input.type === "driverDeactivated") state.counters.happenings.add("driverDeactivated");
  if (input.type !== "schedulerCall") return;
  const { type = "UNKNOWN" } = input.call;
  if ("message" in outcome) counters.refusedCalls.add(type);
  else {
    if (wasIgnored) counters.ignoredCalls.add(type);
    countCall(state, input.call, type);
  }
}

function countCall(state: State, call: Call, type: Call_Type): void {
  state.counters.calls.add(type);
  if (type === "SUBSCRIBE") {
    if (call.subscribe?.framework_info.id?.value) state.counters.happenings.add("resubscription");
    return;
  }
  for (const operation of (type === "ACCEPT" && call.accept?.operations) || []) {
    if (operation.type === "LAUNCH")
      state.counters.happenings.add(operation.launch?.task_infos?.length ? "launch" : "emptyLaunch");
  }
  const framework = call.framework_id && state.frameworks.get(frameworkIdOf(call.framework_id));
  if (framework) state.counters.of(framework).calls.add(type);
}

export function countEvents(state: State, effects: readonly Effect[]): void {
  for (const effect of effects) {
    if (effect.type !== "event" || effect.frameworkId === undefined) continue;
    const { type = "UNKNOWN", offers } = effect.event;
    const framework = state.frameworks.get(effect.frameworkId);
    if (!framework) continue;
    const own = state.counters.of(framework);
    own.events.add(type);
    // A subscription belongs to no framework until it has succeeded.
    if (type === "SUBSCRIBED") own.calls.add("SUBSCRIBE");
    else if (type === "OFFERS") own.offers.add("sent", offers?.offers?.length ?? 0);
    else if (type === "RESCIND") own.offers.add("rescinded");
  }
}
