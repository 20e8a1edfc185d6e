import fc from "fast-check";
import { Quantities } from "../../../resources/quantities.js";
import { Resources } from "../../../resources/resources.js";
import { resourcesOf, revocable, scalar, sharedVolume } from "../../../resources/testing/builders.js";
import type { Model, ModelFilter } from "./model.js";
import {
  agentId,
  agentSettings,
  allocation,
  frameworkId,
  frameworkInfo,
  INTERVAL_MS,
  type Scene,
} from "./scene.js";

/** One call on the allocator, and the same change to its model. */
export interface Action {
  run(scene: Scene, model: Model): void;
  toString(): string;
}

export const AGENTS = ["n1", "n2", "n3", "n4"];
export const FRAMEWORKS = ["f1", "f2", "f3"];
export const ROLES = ["*", "db", "eng", "eng/web"];

const agent = fc.constantFrom(...AGENTS);
const framework = fc.constantFrom(...FRAMEWORKS);
const role = fc.constantFrom(...ROLES);
const mostly = fc.constantFrom(true, true, true, false);
const volume = Resources.fromWire([sharedVolume("v", 8)]);

const total = fc.constantFrom(
  resourcesOf("cpus:4;mem:256;ports:[1-4]"),
  resourcesOf("cpus:2;mem:64"),
  resourcesOf("cpus:2;cpus(eng):1;mem:128;ports:[1-4]"),
  resourcesOf("cpus:3;mem(db):64").plus(volume),
  resourcesOf("cpus:1;mem:128").plus(Resources.fromWire([revocable(scalar("cpus", 2))])),
);

const task = fc.constantFrom(
  ...["cpus:0.3", "cpus:1;mem:32;ports:[1-1]", "cpus:2;mem:100;ports:[1-2]", "cpus(eng):0.5"].map(
    resourcesOf,
  ),
  resourcesOf("cpus:0.1").plus(volume),
);

function action<Args extends unknown[]>(
  name: string,
  args: { [Index in keyof Args]: fc.Arbitrary<Args[Index]> },
  run: (scene: Scene, model: Model, ...values: Args) => void,
): fc.Arbitrary<Action> {
  return fc.tuple<Args>(...args).map((values) => ({
    run: (scene, model) => run(scene, model, ...values),
    toString: () => `${name}(${values.map(String).join(" | ")})`,
  }));
}

function dropFilters(model: Model, id: string, roles: readonly (string | undefined)[]): void {
  const isDropped = (filter: ModelFilter) => filter.frameworkId === id && roles.includes(filter.role);
  model.filters = model.filters.filter((filter) => !isDropped(filter));
}

const takeFrom = <Item>(items: Item[], pick: number) => items.splice(pick % Math.max(1, items.length), 1)[0];

export const setAgent = action(
  "setAgent",
  [agent, total, mostly],
  ({ allocator }, model, id, total, offerable) => {
    allocator.setAgent(agentId(id), agentSettings(total, { hostname: id }));
    allocator.setAgentOfferable(agentId(id), offerable);
    model.agents.set(id, { total, offerable, counted: model.agents.get(id)?.counted ?? true });
  },
);

const setCounted = action("setCounted", [agent, mostly], ({ allocator }, model, id, counted) => {
  allocator.setAgentCounted(agentId(id), counted);
  const known = model.agents.get(id);
  if (known) known.counted = counted;
});

const removeAgent = action("removeAgent", [agent], ({ allocator }, model, id) => {
  allocator.removeAgent(agentId(id));
  model.agents.delete(id);
  model.offers = model.offers.filter((each) => each.agentId !== id);
  model.claims = model.claims.filter((each) => each.agentId !== id);
  model.filters = model.filters.filter((each) => each.agentId !== id);
});

export const setFramework = action(
  "setFramework",
  [
    framework,
    fc.subarray(ROLES, { minLength: 1, maxLength: 2 }),
    fc.boolean(),
    fc.constantFrom(undefined, undefined, undefined, "ports:1", "cpus:2"),
    fc.option(agent, { nil: undefined, freq: 2 }),
  ],
  (scene, model, id, roles, modern, minimum, shunnedAgent) => {
    const minimums = minimum === undefined ? undefined : [Quantities.parse(minimum)];
    const own = minimums && { quantities: minimums.map((each) => ({ quantities: each.toMap() })) };
    const offer_filters = new Map(roles.map((role) => [role, { min_allocatable_resources: own }]));
    const info = modern ? frameworkInfo("SHARED_RESOURCES", "REVOCABLE_RESOURCES") : frameworkInfo();
    scene.addFramework(id, "", {
      info: { ...info, offer_filters },
      roles,
      constraints: { admits: (_, { hostname }) => hostname !== shunnedAgent },
    });
    const before = model.frameworks.get(id);
    const revived = roles.filter((role) => before?.suppressed.has(role));
    const left = ROLES.filter((role) => !roles.includes(role));
    dropFilters(model, id, revived.length > 0 ? [...left, ...revived, undefined] : left);
    model.frameworks.set(id, { roles, suppressed: new Set(), modern, minimums, shunnedAgent, active: true });
  },
);

const setActive = action("setActive", [framework, mostly], ({ allocator }, model, id, active) => {
  allocator.setFrameworkActive(frameworkId(id), active);
  const known = model.frameworks.get(id);
  if (known?.active && !active) dropFilters(model, id, [...ROLES, undefined]);
  if (known) known.active = active;
});

const removeFramework = action("removeFramework", [framework], ({ allocator }, model, id) => {
  allocator.removeFramework(frameworkId(id));
  model.frameworks.delete(id);
  dropFilters(model, id, [...ROLES, undefined]);
});

const suppress = action("suppress", [framework, role], ({ allocator }, model, id, role) => {
  allocator.suppress(frameworkId(id), [role]);
  const known = model.frameworks.get(id);
  if (known?.roles.includes(role)) known.suppressed.add(role);
});

const revive = action("revive", [framework], ({ allocator }, model, id) => {
  allocator.revive(frameworkId(id), []);
  model.frameworks.get(id)?.suppressed.clear();
  dropFilters(model, id, [...ROLES, undefined]);
});

export const setQuota = action(
  "setQuota",
  [
    fc.constantFrom("db", "eng"),
    fc.constantFrom("", "cpus:2", "cpus:3;mem:100"),
    fc.constantFrom("", "cpus:3", "cpus:4;mem:128"),
  ],
  (scene, model, role, guarantees, limits) => {
    scene.setQuota(role, guarantees, limits);
    model.quotas.set(role, { guarantees: Quantities.parse(guarantees), limits: Quantities.parse(limits) });
  },
);

const setWeight = action("setWeight", [role, fc.constantFrom(1, 3)], ({ allocator }, _, role, weight) =>
  allocator.setWeight(role, weight),
);

const report = action(
  "report",
  [agent, framework, role, task],
  ({ allocator }, model, on, id, role, task) => {
    if (!model.agents.has(on)) return;
    const claim = allocation(on, id, role, task);
    allocator.claim(claim);
    model.claims.push(claim);
  },
);

const release = action("release", [fc.nat(9)], ({ allocator }, model, pick) => {
  const claim = takeFrom(model.claims, pick);
  if (claim) allocator.release(claim);
});

const rescind = action("rescind", [fc.nat(9)], ({ allocator }, model, pick) => {
  const offer = takeFrom(model.offers, pick);
  if (offer) allocator.returnOffer(offer);
});

const answer = action(
  "answer",
  [fc.nat(9), fc.oneof(task, fc.constant(Resources.EMPTY)), fc.constantFrom(0, 2500, 1e9)],
  (scene, model, pick, wanted, refuseMs) => {
    const offer = takeFrom(model.offers, pick);
    if (!offer) return;
    const claim = scene.accept(offer, offer.resources.intersect(wanted), refuseMs);
    if (!claim.resources.isEmpty) model.claims.push(claim);

    const roles = model.frameworks.get(offer.frameworkId)?.roles ?? [];
    if (!roles.includes(offer.role)) return;
    const unused = { ...offer, resources: offer.resources.minus(claim.resources) };
    model.filters.push({ ...unused, untilMs: scene.nowMs + Math.max(refuseMs, INTERVAL_MS) });
    if (roles.length > 1)
      model.filters.push({ ...unused, role: undefined, untilMs: scene.nowMs + INTERVAL_MS });
  },
);

const wait = action("wait", [fc.constantFrom(500, 1000, 2000)], (scene, _, durationMs) => {
  scene.nowMs += durationMs;
});

const rare = [setCounted, removeAgent, setActive, removeFramework, suppress, revive, setQuota, setWeight];

export const anyAction = fc.oneof(
  ...[...rare, setFramework, report, rescind].map((arbitrary) => ({ arbitrary, weight: 1 })),
  ...[setAgent, release, wait].map((arbitrary) => ({ arbitrary, weight: 3 })),
  { arbitrary: answer, weight: 10 },
);
