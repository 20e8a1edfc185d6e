import { describe, expect, it } from "vitest";
import { frameworkId, INTERVAL_MS, Scene } from "./testing/scene.js";

const AGENTS = 200;
const IDLE = Array.from({ length: 20 }, (_, index) => `idle-${index}`);

/** Everyone declines at once, with Mesos's default filter. Returns the offers of that time. */
function idleFor(scene, intervals) {
  const made = [];
  for (let step = 0; step < intervals * 10; step++) {
    for (let offers = scene.offers(); offers.length > 0; offers = scene.offers()) {
      for (const offer of offers) scene.decline(offer, 5 * INTERVAL_MS);
      made.push(...offers);
    }
    scene.nowMs += INTERVAL_MS / 10;
  }
  return made;
}

/** Halfway through an interval, with its reminders made. */
function idleCluster() {
  const scene = new Scene();
  for (let index = 0; index < AGENTS; index++) scene.addAgent(`agent-${index}`, "cpus:4");
  for (const name of IDLE) scene.addFramework(name);
  expect(idleFor(scene, 1)).toHaveLength(AGENTS * IDLE.length);
  idleFor(scene, 6.5);
  return scene;
}

describe("in an idle cluster", () => {
  it("each agent is offered once in an interval, and to every framework in turn", () => {
    const offers = idleFor(idleCluster(), 2 * IDLE.length);
    expect(offers).toHaveLength(2 * IDLE.length * AGENTS);
    const pairs = new Set(offers.map((offer) => `${offer.frameworkId} ${offer.agentId}`));
    expect(pairs.size).toBe(IDLE.length * AGENTS);
  });

  it("a newcomer, and a framework that revives, are offered every agent at once", () => {
    const scene = idleCluster();
    const offeredTo = (name) => idleFor(scene, 0.1).filter((offer) => offer.frameworkId === name).length;
    scene.addFramework("newcomer");
    expect(offeredTo("newcomer")).toBe(AGENTS);
    scene.allocator.revive(frameworkId("idle-3"), []);
    expect(offeredTo("idle-3")).toBe(AGENTS);
  });

  it("a framework that launches is offered the rest when its filter ends, and what it frees at once", () => {
    const scene = idleCluster();
    scene.addFramework("busy");
    const [first, ...others] = scene.offers();
    for (const offer of others) scene.decline(offer, 3600_000);
    const claim = scene.accept(first, "cpus:1");
    const offeredToBusy = (intervals) =>
      idleFor(scene, intervals).flatMap((offer) =>
        offer.frameworkId === "busy" ? String(offer.resources) : [],
      );
    expect(offeredToBusy(2)).toEqual(["cpus:3"]);
    scene.allocator.release(claim);
    expect(offeredToBusy(0.1)).toEqual(["cpus:4"]);
  });
});
