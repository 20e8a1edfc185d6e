import type { Event } from "../wire/generated/scheduler.js";

/** The field that carries each type's content. */
const PAYLOADS = {
  SUBSCRIBED: "subscribed",
  OFFERS: "offers",
  INVERSE_OFFERS: "inverse_offers",
  RESCIND: "rescind",
  RESCIND_INVERSE_OFFER: "rescind_inverse_offer",
  UPDATE: "update",
  UPDATE_OPERATION_STATUS: "update_operation_status",
  MESSAGE: "message",
  FAILURE: "failure",
  ERROR: "error",
} as const;

type Payloads = typeof PAYLOADS;

/** A Mesos scheduler event, typed so that checking `type` gives the field that goes with it. */
export type SchedulerEvent =
  | {
      [Type in keyof Payloads]: { readonly type: Type } & Required<Pick<Event, Payloads[Type]>>;
    }[keyof Payloads]
  | { readonly type: "HEARTBEAT" };

/** False for a type from a newer master, which clients are meant to skip. */
export function isKnownEvent(event: Event): event is SchedulerEvent {
  if (event.type === undefined || event.type === "UNKNOWN") return false;
  return event.type === "HEARTBEAT" || event[PAYLOADS[event.type]] !== undefined;
}
