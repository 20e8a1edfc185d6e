/** Sending to a scheduler. */

import type { TaskStatus } from "../../../wire/generated/mesos.js";
import type { Event } from "../../../wire/generated/scheduler.js";
import type { UpdateOrigin } from "../../effects.js";
import type { SchedulerLink } from "../../inputs.js";
import { isDormantDriver, linkOf } from "../../model/framework.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";

/** Sends an event to a framework's scheduler, if there is one to hear it. */
export function tell(state: State, framework: Framework, event: Event, origin?: UpdateOrigin): void {
  const to = isDormantDriver(framework)
    ? ({ kind: "driver", pid: framework.pid } as const)
    : linkOf(framework);
  if (to) state.turn.emit({ type: "event", to, frameworkId: framework.id, event, origin });
}

export function tellStatus(
  state: State,
  framework: Framework,
  status: TaskStatus,
  origin?: UpdateOrigin,
): void {
  tell(state, framework, { type: "UPDATE", update: { status } }, origin);
}

/** Sends an ERROR, which is the last thing that a scheduler hears. */
export function dismiss(state: State, to: SchedulerLink, message: string): void {
  state.turn.emit({
    type: "event",
    to,
    frameworkId: undefined,
    event: { type: "ERROR", error: { message } },
  });
  if (to.kind === "http") state.turn.emit({ type: "closeStream", streamId: to.streamId });
}
