import fc from "fast-check";
import { expect, it } from "vitest";
import { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import { AGENTS, anyAction, FRAMEWORKS, ROLES, setAgent, setFramework, setQuota } from "./testing/actions.js";
import { Model } from "./testing/model.js";
import { agentId, Scene } from "./testing/scene.js";

/** Examines one agent, and holds each offer against what the model would have allowed at that point. */
function allocateOnce(scene: Scene, model: Model): void {
  const offers = scene.allocator.allocate(scene.nowMs, 1);
  const earlier = [...model.offers];
  // An offer can come in two helpings: meeting the last guarantee ends the rationing.
  const unexplained = [...offers];
  for (const [index, offer] of [...unexplained.entries(), ...unexplained.entries()]) {
    const left = unexplained[index]?.resources ?? Resources.EMPTY;
    if (left.isEmpty) continue;
    const allowed = model.offerable(offer.agentId, offer.frameworkId, offer.role, scene.nowMs);
    expect(String(left.plus(offer.resources.shared()).intersect(allowed))).toBe(String(allowed));
    model.offers.push({ ...offer, resources: allowed });
    unexplained[index] = { ...offer, resources: left.minus(allowed) };
  }
  expect(unexplained.filter(({ resources }) => !resources.isEmpty)).toEqual([]);
  model.offers = [...earlier, ...offers];
  expect(new Set(offers.map(({ frameworkId, role }) => `${frameworkId} ${role}`)).size).toBe(offers.length);
}

function expectNothingLeftToOffer(scene: Scene, model: Model): void {
  const missed = AGENTS.flatMap((agent) =>
    FRAMEWORKS.flatMap((framework) =>
      ROLES.filter(
        (role) =>
          !model.offerable(agent, framework, role, scene.nowMs).isEmpty || !scene.why(framework, agent, role),
      ).map((role) => `${agent} to ${framework} in ${role}`),
    ),
  );
  expect(missed).toEqual([]);
}

function expectBooksToBalance({ allocator }: Scene, model: Model): void {
  for (const id of model.agents.keys()) {
    const { total, offered, claimed, free, overcommitted } = allocator.books(agentId(id));
    expect(overcommitted).toBe(model.isOvercommitted(id));
    expect(String(claimed)).toBe(String(model.heldOn(id, model.claims)));
    if (overcommitted) continue;
    expect(String(offered.plus(claimed))).toBe(String(model.heldOn(id)));
    expect(offered.plus(claimed).plus(free).equals(total)).toBe(true);
  }
  const views = allocator.roles();
  for (const role of ROLES) {
    const heldCpus = views.find(({ name }) => name === role)?.held.get("cpus") ?? 0;
    expect(heldCpus).toBe(model.heldIn(role).quantityOf("cpus"));
  }
}

function expectNothingToLinger({ allocator }: Scene, model: Model): void {
  for (const claim of model.claims) allocator.release(claim);
  for (const offer of model.offers) allocator.returnOffer(offer);
  for (const { held, allocated, offered } of allocator.roles())
    expect(`${held}${allocated}${offered}`).toBe("");
}

const opening = fc.tuple(setQuota, setAgent, setAgent, setAgent, setFramework, setFramework);
/** After each action the allocator gets no time, time for one agent, or all that it needs. */
const steps = fc.array(fc.tuple(anyAction, fc.constantFrom(0, 1, 1000, 1000)), {
  maxLength: 60,
  size: "max",
});
const minimums = fc.constantFrom([], ["cpus:0.01", "mem:32"], ["cpus:1;mem:32"]);

it("offers just what a scan of the whole cluster would, and keeps its books, after any sequence of calls", () => {
  fc.assert(
    fc.property(minimums, opening, steps, (minimums, opening, steps) => {
      const minAllocatable = minimums.map((text) => Quantities.parse(text));
      const scene = new Scene({ minAllocatable });
      const model = new Model(minAllocatable);
      const isDue = () => (scene.allocator.nextWakeMs() ?? Number.POSITIVE_INFINITY) <= scene.nowMs;
      for (const action of opening) action.run(scene, model);

      for (const [action, calls] of steps) {
        action.run(scene, model);
        for (let left = calls; left > 0 && isDue(); left--) allocateOnce(scene, model);
        if (calls > 1) expect(isDue()).toBe(false);
        if (!isDue()) expectNothingLeftToOffer(scene, model);
        expectBooksToBalance(scene, model);
      }
      expectNothingToLinger(scene, model);
    }),
    { numRuns: 300, seed: 1 },
  );
});
