/** The metrics of frameworks, together and one by one. */

import { flatMapped } from "../../../collections/iterables.js";
import { Tally } from "../../../collections/tally.js";
import { Offer_Operation_Type } from "../../../wire/generated/mesos.js";
import { Call_Type, Event_Type } from "../../../wire/generated/scheduler.js";
import type { EnumType } from "../../../wire/schema.js";
import type { Sight } from "../../access/sight.js";
import { linkOf } from "../../model/framework.js";
import { overdueOffersOf } from "../../model/offer.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { rolesOf } from "../../validation/framework.js";
import type { Views } from "../views.js";
import { counter, type Family, gauge, keySegment, type Sample, sample, shortName } from "./family.js";
import { ENDED_STATES, LIVE_STATES } from "./work.js";

/** Each has some 65 metrics, so this many make a scrape of about 7 MB. */
const MAX_PUBLISHED_FRAMEWORKS = 1000;

/** Enough to tell frameworks apart. A name is repeated in each of its metrics. */
const MAX_NAME_LENGTH = 256;

const FRAMEWORK_STATES = ["ACTIVE", "INACTIVE", "DISCONNECTED", "RECOVERED", "REMOVING"];
const OFFER_FATES = ["sent", "accepted", "declined", "rescinded"];

const typesOf = ({ names }: EnumType) => [...names.values()].filter((name) => name !== "UNKNOWN");

export function frameworkFamilies(state: State, nowMs: number): Family[] {
  const states = new Tally();
  let overdue = 0;
  for (const framework of state.frameworks.values()) {
    states.add(framework.state.name);
    overdue += overdueOffersOf(framework, nowMs)?.count ?? 0;
  }
  const active = states.of("ACTIVE");
  const connected = active + states.of("INACTIVE");
  const remaining = states.total - states.of("REMOVING");
  return [
    gauge("frameworks", "Frameworks, by state.", [
      ...FRAMEWORK_STATES.map((name) => ({ value: states.of(name), labels: { state: shortName(name) } })),
      { key: "master/frameworks_active", value: active },
      { key: "master/frameworks_inactive", value: remaining - active },
      { key: "master/frameworks_connected", value: connected },
      { key: "master/frameworks_disconnected", value: remaining - connected },
    ]),
    gauge("offers", "Outstanding offers.", [sample("master/outstanding_offers", state.offers.size)]),
    gauge("overdue_offers", "Offers that their frameworks sit on.", [
      sample("holdfast/overdue_offers", overdue),
    ]),
  ];
}

export function perFrameworkFamilies(state: State, views: Views, sight: Sight, nowMs: number): Family[] {
  const all = [...state.frameworks.values(), ...state.frameworks.latestCompleted()].filter(({ info }) =>
    sight.framework(info),
  );
  const published = all
    .slice(0, MAX_PUBLISHED_FRAMEWORKS)
    .map((framework) => viewOf(state, views, framework, nowMs));
  const each = (make: (view: View) => Iterable<Sample>) => flatMapped(published, make);
  // The connection sends heartbeats, and the core never hears of them.
  const events = typesOf(Event_Type).filter((type) => type !== "HEARTBEAT");
  const totalled = (path: "calls" | "events" | "operations", types: readonly string[]) =>
    each((view) => [
      { key: view.prefix + path, value: view[path].total },
      ...listed(view, path, "type", types, view[path]),
    ]);
  return [
    gauge("unpublished_frameworks", "Frameworks beyond the number that get metrics of their own.", [
      sample("holdfast/unpublished_frameworks", all.length - published.length),
    ]),
    gauge(
      "framework_subscribed",
      "Whether the framework's scheduler is connected.",
      each(({ prefix, labels, isSubscribed }) => [
        { key: `${prefix}subscribed`, value: Number(isSubscribed), labels },
      ]),
    ),
    gauge(
      "framework_role_suppressed",
      "Whether the framework wants no offers for the role.",
      each(suppression),
    ),
    gauge(
      "framework_tasks",
      "The framework's tasks that have not ended.",
      each((view) => listed(view, "tasks/active", "state", LIVE_STATES, view.taskStates)),
    ),
    gauge(
      "framework_unhealthy_tasks",
      "The framework's live tasks that failed their latest health check.",
      each(({ labels, unhealthyTasks }) => [{ value: unhealthyTasks, labels }]),
    ),
    gauge(
      "framework_overdue_offers",
      "The offers that the framework sits on.",
      each(({ labels, overdueOffers }) => [{ value: overdueOffers, labels }]),
    ),
    counter(
      "framework_tasks_ended",
      "The framework's tasks that have ended.",
      each((view) => listed(view, "tasks/terminal", "state", ENDED_STATES, view.taskEnds)),
    ),
    counter(
      "framework_offers",
      "The framework's offers, and what came of them.",
      each((view) => listed(view, "offers", "event", OFFER_FATES, view.offers)),
    ),
    counter("framework_calls", "The framework's calls.", totalled("calls", typesOf(Call_Type))),
    counter("framework_events", "Events sent to the framework.", totalled("events", events)),
    counter(
      "framework_operations",
      "The framework's operations.",
      totalled("operations", typesOf(Offer_Operation_Type)),
    ),
  ];
}

type View = ReturnType<typeof viewOf>;

function viewOf({ counters, allocator }: State, views: Views, framework: Framework, nowMs: number) {
  const { id, info, state } = framework;
  const { calls, events, offers, operations, taskEnds } = counters.of(framework);
  const name = info.name.slice(0, MAX_NAME_LENGTH);
  return {
    prefix: `master/frameworks/${keySegment(name)}/${id}/`,
    // Mesos keeps the keys of a completed framework. In Prometheus each would be a series that never ends.
    labels: state.name === "REMOVED" ? undefined : { framework_id: id, framework_name: name },
    isSubscribed: linkOf(framework) !== undefined,
    roles: rolesOf(info),
    suppressedRoles: allocator.suppressedRoles(id),
    calls: calls.copy(),
    events: events.copy(),
    offers: offers.copy(),
    operations: operations.copy(),
    taskEnds: taskEnds.copy(),
    taskStates: views.of(framework).taskStates.copy(),
    unhealthyTasks: views.of(framework).health.of("unhealthy"),
    overdueOffers: overdueOffersOf(framework, nowMs)?.count ?? 0,
  };
}

function* suppression({ prefix, labels, roles, suppressedRoles }: View): Iterable<Sample> {
  for (const role of roles)
    yield {
      key: `${prefix}roles/${role}/suppressed`,
      value: Number(suppressedRoles.has(role)),
      labels: labels && { ...labels, role },
    };
}

function listed(view: View, path: string, label: string, names: readonly string[], tally: Tally): Sample[] {
  return names.map((name) => ({
    key: `${view.prefix}${path}/${name.toLowerCase()}`,
    value: tally.of(name),
    labels: view.labels && { ...view.labels, [label]: shortName(name) },
  }));
}
