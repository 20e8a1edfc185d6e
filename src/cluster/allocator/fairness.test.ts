import { describe, expect, it } from "vitest";
import { resourcesOf } from "../../resources/testing/builders.js";
import { agentId, allocation, INTERVAL_MS, Scene } from "./testing/scene.js";
import type { Allocation } from "./types.js";

/** Adds one-cpu agents one by one, each taken whole by whoever is offered it. Counts who got how many. */
function shareOut(scene: Scene, agents: number): Record<string, number> {
  const counts: Record<string, number> = {};
  for (let index = 0; index < agents; index++) {
    scene.addAgent(`agent-${index}`, "cpus:1");
    const { frameworkId } = scene.accept(scene.onlyOffer(), "cpus:1");
    counts[frameworkId] = (counts[frameworkId] ?? 0) + 1;
  }
  return counts;
}

describe("dominant resource fairness", () => {
  it("gives the DRF paper's users 3 and 2 tasks on 9 cpus and 18 GB", () => {
    const scene = new Scene();
    scene.addAgent("agent", "cpus:9;mem:18432");
    scene.addFramework("a");
    scene.addFramework("b");
    const launches: string[] = [];
    // Each step of the paper launches one task and then chooses afresh, so nothing is declined.
    for (let [offer] = scene.offers(); offer; [offer] = scene.offers()) {
      const task = resourcesOf(offer.frameworkId === "a" ? "cpus:1;mem:4096" : "cpus:3;mem:1024");
      if (!offer.resources.contains(task)) break;
      scene.allocator.returnOffer(offer);
      scene.allocator.claim({ ...offer, resources: task });
      launches.push(offer.frameworkId);
    }
    expect(launches).toEqual(["a", "b", "a", "b", "a"]);
  });

  it("shares by weight", () => {
    const scene = new Scene();
    scene.allocator.setWeight("heavy", 3);
    scene.addFramework("heavy", "heavy");
    scene.addFramework("light", "light");
    expect(shareOut(scene, 40)).toEqual({ heavy: 30, light: 10 });
  });

  it("shares level by level, with a role's own frameworks as one more child", () => {
    const scene = new Scene();
    const roles = { ops: "ops", own: "eng", web1: "eng/web", web2: "eng/web", db: "eng/db" };
    for (const [name, role] of Object.entries(roles)) scene.addFramework(name, role);
    expect(shareOut(scene, 48)).toEqual({ ops: 24, own: 8, db: 8, web1: 4, web2: 4 });
  });

  it("breaks ties by the fewest offers so far, and then by name", () => {
    const scene = new Scene();
    scene.addAgent("agent", "cpus:1");
    for (const name of ["c", "a", "b"]) scene.addFramework(name);
    const order = Array.from({ length: 4 }, () => {
      const offer = scene.onlyOffer();
      scene.allocator.returnOffer(offer);
      return offer.frameworkId;
    });
    expect(order).toEqual(["a", "b", "c", "a"]);
  });

  it.each([
    [[], "b"],
    [["licences"], "a"],
  ])("with %j left out of shares, serves %s first", (excluded, first) => {
    const scene = new Scene({ fairSharingExcluded: new Set(excluded) });
    scene.addAgent("agent", "cpus:4;licences:1");
    scene.allocator.claim(allocation("agent", "a", "*", "licences:1"));
    scene.allocator.claim(allocation("agent", "b", "*", "cpus:1"));
    scene.addFramework("a");
    scene.addFramework("b");
    expect(scene.onlyOffer().frameworkId).toBe(first);
  });

  it("does not count claims on an unreachable agent until it is back", () => {
    const scene = new Scene();
    scene.addAgent("lost", "cpus:8");
    scene.addAgent("agent", "cpus:2");
    scene.allocator.claim(allocation("lost", "a", "*", "cpus:8"));
    scene.allocator.claim(allocation("agent", "b", "*", "cpus:1"));
    scene.addFramework("a");
    scene.addFramework("b");
    scene.allocator.setAgentCounted(agentId("lost"), false);
    const offer = scene.onlyOffer();
    expect(offer.frameworkId).toBe("a");

    scene.allocator.returnOffer(offer);
    scene.allocator.setAgentCounted(agentId("lost"), true);
    expect(scene.onlyOffer().frameworkId).toBe("b");
  });
});

describe("idle frameworks that keep declining (MESOS-3202)", () => {
  const IDLE = 50;
  /** So slow that the first filters expire long before the last idle framework has answered. */
  const ANSWER_MS = INTERVAL_MS / 4;

  function crowdedScene(): Scene {
    const scene = new Scene();
    scene.addAgent("agent", "cpus:100");
    scene.allocator.claim(allocation("agent", "busy", "*", "cpus:50"));
    scene.addFramework("busy");
    for (let index = 0; index < IDLE; index++) scene.addFramework(`idle-${index}`);
    return scene;
  }

  /** Declines everything for three rounds' time, and lists the steps at which "busy" got 40 cpus or more. */
  function stepsWithOffers(scene: Scene, eachStep: () => void = () => {}): number[] {
    const steps: number[] = [];
    for (let step = 0; step < 3 * (IDLE + 1); step++) {
      const offers = scene.offers();
      const isLarge = (offer: Allocation) => offer.resources.contains(resourcesOf("cpus:40"));
      if (offers.some((offer) => offer.frameworkId === "busy" && isLarge(offer))) steps.push(step);
      eachStep();
      offers.push(...scene.offers());
      scene.nowMs += ANSWER_MS;
      for (const offer of offers) scene.decline(offer);
    }
    return steps;
  }

  it("cannot keep a framework with a high share waiting for more than one answer each", () => {
    expect(stepsWithOffers(crowdedScene())).toEqual([IDLE, 2 * IDLE + 1, 3 * IDLE + 2]);
  });

  it("cannot do so while tasks keep ending on the agent either", () => {
    const scene = crowdedScene();
    const endTask = () => scene.allocator.release(allocation("agent", "busy", "*", "cpus:0.1"));
    expect(stepsWithOffers(scene, endTask)[0]).toBeLessThanOrEqual(IDLE);
  });

  it("do not lose their place for resources that are newly freed", () => {
    const scene = crowdedScene();
    const first = scene.onlyOffer();
    scene.decline(first);
    for (let index = 1; index < IDLE; index++) scene.decline(scene.onlyOffer());
    expect(scene.onlyOffer().frameworkId).toBe("busy");

    scene.nowMs += INTERVAL_MS;
    scene.allocator.release(allocation("agent", "busy", "*", "cpus:1"));
    expect(scene.onlyOffer().frameworkId).toBe(first.frameworkId);
  });
});
