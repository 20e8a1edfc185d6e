import { describe, expect, it } from "vitest";
import { agentId, allocation, frameworkId, Scene } from "./testing/scene.js";

describe("a guarantee", () => {
  it("is held back from other roles, even while its own role has no framework", () => {
    const scene = new Scene();
    scene.setQuota("prod", "cpus:6");
    scene.addAgent("one", "cpus:4");
    scene.addAgent("two", "cpus:4");
    scene.addFramework("batch", "batch");
    expect(scene.offerLines()).toEqual(["batch@one cpus:2"]);
    expect(scene.why("batch", "two", "batch")).toBe("quota-headroom");

    scene.addFramework("prod", "prod");
    expect(scene.offerLines().sort()).toEqual(["prod@one cpus:2", "prod@two cpus:4"]);
  });

  it("puts its role ahead of roles with lower shares, until it is met", () => {
    const scene = new Scene();
    scene.setQuota("prod", "cpus:3");
    scene.addAgent("one", "cpus:4");
    scene.addAgent("two", "cpus:4");
    scene.allocator.claim(allocation("one", "prod", "prod", "cpus:2"));
    scene.addFramework("batch", "batch");
    scene.addFramework("prod", "prod");
    expect(scene.offerLines()).toEqual(["prod@one cpus:2", "batch@two cpus:4"]);
  });

  it("is open to the roles below it", () => {
    const scene = new Scene();
    scene.setQuota("eng", "cpus:4");
    scene.addAgent("agent", "cpus:4");
    scene.addFramework("batch", "batch");
    scene.addFramework("web", "eng/web");
    expect(scene.offerLines()).toEqual(["web@agent cpus:4"]);
  });

  it("is met by reservations, used or not", () => {
    const scene = new Scene();
    scene.setQuota("prod", "cpus:3");
    scene.addAgent("agent", "cpus:4;cpus(prod):2");
    scene.addFramework("batch", "batch");
    expect(scene.offerLines()).toEqual(["batch@agent cpus:3"]);
  });

  it("lets go of other agents when the cluster grows, and when it is removed", () => {
    const scene = new Scene();
    scene.setQuota("prod", "cpus:4");
    scene.addAgent("agent", "cpus:4");
    scene.addFramework("batch", "batch");
    expect(scene.offerLines()).toEqual([]);
    scene.addAgent("gpu", "cpus:1;gpus:1");
    expect(scene.offerLines()).toEqual(["batch@agent cpus:1"]);
    scene.setQuota("prod", "");
    expect(scene.offerLines()).toEqual(["batch@agent cpus:3"]);
  });
});

describe("a limit", () => {
  it("cuts offers down, and leaves alone what it does not name", () => {
    const scene = new Scene();
    scene.setQuota("dev", "cpus:0.5", "cpus:1;mem:256;licences:0");
    scene.addAgent("agent", "cpus:2;mem:1024;disk:1024;licences:5;ports:[1-9]");
    scene.addFramework("dev", "dev");
    expect(scene.offerLines()).toEqual(["dev@agent cpus:1; disk:1024; mem:256; ports:[1-9]"]);
    expect(scene.why("dev", "agent", "dev")).toBe("quota-limit");
  });

  it("is used up by the roles below it, but does not bind them", () => {
    const scene = new Scene();
    scene.setQuota("eng", "", "cpus:3");
    scene.addAgent("agent", "cpus:8");
    scene.allocator.claim(allocation("agent", "db", "eng/db", "cpus:2"));
    scene.addFramework("eng", "eng");
    expect(scene.offerLines()).toEqual(["eng@agent cpus:1"]);
    scene.addFramework("web", "eng/web");
    expect(scene.offerLines()).toEqual(["web@agent cpus:5"]);
  });

  it("leaves room to replace the tasks on an unreachable agent", () => {
    const scene = new Scene();
    scene.setQuota("dev", "", "cpus:2");
    scene.addAgent("lost", "cpus:2");
    scene.addAgent("idle", "cpus:8");
    scene.allocator.claim(allocation("lost", "dev", "dev", "cpus:2"));
    scene.addFramework("dev", "dev");
    expect(scene.offerLines()).toEqual([]);
    scene.allocator.setAgentCounted(agentId("lost"), false);
    expect(scene.offerLines()).toEqual(["dev@idle cpus:2"]);
  });

  it("brings back idle agents that were passed over while it was used up", () => {
    const scene = new Scene();
    scene.setQuota("dev", "", "cpus:1;mem:64");
    scene.addAgent("draining", "cpus:1;mem:64");
    scene.addAgent("idle", "cpus:8;mem:512");
    scene.allocator.setAgentOfferable(agentId("draining"), false);
    const task = allocation("draining", "dev", "dev", "cpus:1;mem:64");
    scene.allocator.claim(task);
    scene.addFramework("dev", "dev");
    expect(scene.offerLines()).toEqual([]);
    scene.allocator.release(task);
    expect(scene.offerLines()).toEqual(["dev@idle cpus:1; mem:64"]);
  });

  it("costs a look at two agents when a task ends, however many stand idle", () => {
    const scene = new Scene();
    scene.setQuota("dev", "", "cpus:1");
    for (let index = 0; index < 40; index++) scene.addAgent(`agent-${index}`, "cpus:8");
    scene.addFramework("dev", "dev");
    const task = scene.accept(scene.onlyOffer(), "cpus:1");
    scene.allocator.setAgentOfferable(task.agentId, false);
    expect(scene.offers()).toEqual([]);

    scene.allocator.release(task);
    expect(scene.allocator.allocate(scene.nowMs, 2)).toMatchObject([{ frameworkId: frameworkId("dev") }]);
    expect(scene.allocator.nextWakeMs()).toBeUndefined();
  });
});

it("refuses quota on a nested role, and a guarantee above its limit", () => {
  const scene = new Scene();
  expect(scene.setQuota("eng/web", "cpus:1")).toContain("top-level role");
  expect(scene.setQuota("eng", "cpus:2", "cpus:1")).toContain("above its limit");
  expect(scene.allocator.roles()).toEqual([]);
});
