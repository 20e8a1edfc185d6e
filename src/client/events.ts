import type { Event } from "../wire/generated/scheduler.js";

/** Each type of event has its content in the field of its own name. */
export type Typed<Event extends { readonly type?: string }, Type = Event["type"]> = Type extends string
  ? Lowercase<Type> extends keyof Event
    ? { readonly type: Type } & Required<Pick<Event, Lowercase<Type>>>
    : Type extends "HEARTBEAT"
      ? { readonly type: Type }
      : never
  : never;

/** A Mesos scheduler event, typed so that checking `type` gives the field that goes with it. */
export type SchedulerEvent = Typed<Event>;

/** False for a type from a newer master, which clients are meant to skip. */
export function isKnownEvent<Event extends { readonly type?: string }>(
  event: Event,
): event is Event & Typed<Event> {
  return event.type === "HEARTBEAT" || event[event.type?.toLowerCase() as keyof Event] !== undefined;
}
