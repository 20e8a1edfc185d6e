import { describe, expect, it } from "vitest";
import { parseAttributes } from "../../resources/parse.js";
import { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import { ports, reservedFor, revocable, scalar, sharedVolume } from "../../resources/testing/builders.js";
import { MAX_FILTERS_PER_OWNER_AND_AGENT } from "./filters.js";
import {
  agentId,
  agentSettings,
  allocation,
  frameworkId,
  frameworkInfo,
  INTERVAL_MS,
  Scene,
} from "./testing/scene.js";

const YEAR_MS = 365 * 24 * 3600 * 1000;
const AGENT = agentId("agent");
const A = frameworkId("a");

/** One agent, "agent", and one framework, "a". */
function smallScene(total = "cpus:2;ports:[1-9]"): Scene {
  const scene = new Scene();
  scene.addAgent("agent", total);
  scene.addFramework("a");
  return scene;
}

const regionOf = (name: string) => ({ fault_domain: { region: { name }, zone: { name: "z" } } });

describe("the books", () => {
  it("offer freed resources at once, and nothing twice", () => {
    const scene = smallScene();
    const task = scene.accept(scene.onlyOffer(), "cpus:2;ports:[3-4]");
    expect(scene.offers()).toEqual([]);
    expect(scene.why("a", "agent")).toBe("claimed");
    scene.allocator.release(task);
    expect(scene.offerLines()).toEqual(["a@agent cpus:2; ports:[1-9]"]);
    expect(scene.why("a", "agent")).toBe("offered");
  });

  it.each(["cpus:0.5", "cpus:0.5;ports:[3-4]"])(
    "hold %s, claimed thrice, until the third release",
    (held) => {
      const scene = smallScene();
      const task = allocation("agent", "a", "*", held);
      for (let claimed = 0; claimed < 3; claimed++) scene.allocator.claim(task);
      for (let released = 0; released < 2; released++) scene.allocator.release(task);
      expect(scene.allocator.books(AGENT).claimed.equals(task.resources)).toBe(true);
      scene.allocator.release(task);
      expect(scene.offerLines()).toEqual(["a@agent cpus:2; ports:[1-9]"]);
    },
  );

  it("balance exactly after thousands of 0.1 and 0.3 cpus come and go (MESOS-4071)", () => {
    const scene = smallScene("cpus:0.7");
    const task = (index: number) => allocation("agent", "a", "*", index % 3 ? "cpus:0.1" : "cpus:0.3");
    scene.allocator.claim(task(0));
    for (let index = 1; index <= 3000; index++) {
      scene.allocator.claim(task(index));
      scene.allocator.release(task(index - 1));
    }
    expect(scene.offerLines()).toEqual(["a@agent cpus:0.4"]);
    expect(scene.allocator.roles().map(({ allocated }) => allocated.get("cpus"))).toEqual([300]);
  });

  it.each(["cpus:1.5", "cpus:0.1;ports:[5-5]"])("offer nothing while two claims of %s do not fit", (each) => {
    const scene = smallScene();
    const task = allocation("agent", "a", "*", each);
    scene.allocator.claim(task);
    scene.allocator.claim(task);
    expect(scene.offers()).toEqual([]);
    expect(scene.why("a", "agent")).toBe("agent-overcommitted");

    scene.allocator.release(task);
    const { total, claimed, overcommitted } = scene.allocator.books(AGENT);
    expect([claimed.equals(task.resources), overcommitted]).toEqual([true, false]);
    expect(scene.onlyOffer().resources.equals(total.minus(claimed))).toBe(true);
  });

  it("keep a role while anything is charged to it, and report a second release (MESOS-10194)", () => {
    const scene = smallScene();
    scene.addFramework("gone", "eng/web");
    const task = allocation("agent", "gone", "eng/web", "cpus:1");
    scene.allocator.claim(task);
    scene.allocator.claim(allocation("agent", "a", "*", "cpus:1"));
    scene.allocator.removeFramework(task.frameworkId);
    const roles = () => scene.allocator.roles().map(({ name, allocated }) => `${name} ${allocated}`);
    expect(roles()).toEqual(["* cpus:1", "eng cpus:1", "eng/web cpus:1"]);

    scene.allocator.release(task);
    expect(() => scene.allocator.release(task)).toThrow("Unaccounted");
    expect(roles()).toEqual(["* cpus:1"]);
    expect(scene.offerLines()).toEqual(["a@agent cpus:1; ports:[1-9]"]);
  });

  it("refuse a claim on an unknown agent rather than lose it", () => {
    expect(() => new Scene().allocator.claim(allocation("nowhere", "a", "*", "cpus:1"))).toThrow("nowhere");
  });

  it("show what a role holds", () => {
    const scene = new Scene();
    scene.addAgent("agent", "cpus:4;cpus(db):2;ports:[1-9]");
    scene.allocator.claim(allocation("agent", "a", "db", "cpus:1;cpus(db):0.5"));
    scene.addFramework("a", "db");
    scene.offers();
    expect(scene.allocator.roles()).toMatchObject([{ name: "db", weight: 1, frameworks: ["a"] }]);
    const figures = scene.allocator
      .roles()
      .flatMap(({ allocated, offered, reserved, consumedQuota, held }) => [
        allocated,
        offered,
        reserved,
        consumedQuota,
        held,
      ]);
    expect(figures.map(String)).toEqual(["cpus:1.5", "cpus:4.5;ports:9", "cpus:2", "cpus:3", "cpus:6"]);
  });
});

describe("declining", () => {
  it("passes resources to others at once, and back only when the filter ends", () => {
    const scene = smallScene();
    scene.addFramework("b");
    scene.decline(scene.onlyOffer(), 5000);
    const second = scene.onlyOffer();
    expect(second.frameworkId).toBe("b");
    scene.decline(second, YEAR_MS);
    expect(scene.offers()).toEqual([]);

    const untilMs = scene.nowMs + 5000;
    expect(scene.allocator.explain(AGENT, A, "*")).toEqual({ reason: "filtered", untilMs });
    expect(scene.allocator.nextWakeMs()).toBe(untilMs);
    scene.nowMs = untilMs;
    expect(scene.onlyOffer().frameworkId).toBe("a");
  });

  it("with a zero filter waits out the allocation interval, in all of the framework's roles", () => {
    const scene = smallScene();
    scene.addFramework("a", "", { roles: ["x", "y"] });
    scene.decline(scene.onlyOffer(), 0);
    scene.nowMs += INTERVAL_MS - 1;
    expect(scene.offers()).toEqual([]);
    scene.nowMs += 1;
    expect(scene.offers()).toHaveLength(1);
  });

  it.each<[string, (scene: Scene) => void]>([
    ["a revive", ({ allocator }) => allocator.revive(A, [])],
    ["more resources", ({ allocator }) => allocator.setAgent(AGENT, agentSettings("cpus:3"))],
    [
      "new attributes",
      ({ allocator }) =>
        allocator.setAgent(AGENT, agentSettings("cpus:2", { attributes: parseAttributes("a:b") })),
    ],
    [
      "a reconnection",
      ({ allocator }) => {
        allocator.setFrameworkActive(A, false);
        allocator.setFrameworkActive(A, true);
      },
    ],
  ])("is overridden by %s", (_, act) => {
    const scene = smallScene();
    scene.decline(scene.onlyOffer(), YEAR_MS);
    expect(scene.offers()).toEqual([]);
    act(scene);
    expect(scene.offers()).toHaveLength(1);
  });

  it("for a year and reviving, over and over, leaves no filter or timer behind (MESOS-9852)", () => {
    const scene = smallScene();
    for (let round = 0; round < 500; round++) {
      scene.decline(scene.onlyOffer(), YEAR_MS);
      scene.allocator.revive(A, []);
    }
    scene.onlyOffer();
    expect([scene.allocator.filterCount, scene.allocator.nextWakeMs()]).toEqual([0, undefined]);
  });

  it("keeps a bounded number of filters, and none for an agent that is gone", () => {
    const { allocator } = smallScene();
    for (let port = 1; port < 100; port++) {
      allocator.decline(allocation("agent", "a", "*", Resources.fromWire([ports([port, port])])), 1, YEAR_MS);
    }
    expect(allocator.filterCount).toBe(MAX_FILTERS_PER_OWNER_AND_AGENT);
    allocator.removeAgent(AGENT);
    expect(allocator.filterCount).toBe(0);
  });
});

describe("who is offered what", () => {
  it("follows suppression role by role", () => {
    const scene = smallScene();
    scene.addFramework("a", "", { roles: ["x", "y"] });
    scene.allocator.suppress(A, []);
    expect([scene.offers(), scene.why("a", "agent", "x")]).toEqual([[], "suppressed"]);
    scene.allocator.revive(A, ["y"]);
    expect([...scene.allocator.suppressedRoles(A)]).toEqual(["x"]);
    expect(scene.onlyOffer().role).toBe("y");
  });

  it("keeps a reservation for its role and the roles below", () => {
    const scene = smallScene("cpus(eng):2");
    expect([scene.offers(), scene.why("a", "agent")]).toEqual([[], "reserved"]);
    scene.addFramework("web", "eng/web");
    expect(scene.offerLines()).toEqual(["web@agent cpus(eng):2"]);
  });

  it.each([
    ["GPU_RESOURCES", "gpu-agent", [scalar("cpus", 1), scalar("gpus", 1)], "eu"],
    ["REGION_AWARE", "remote-region", [scalar("cpus", 1)], "us"],
    ["REVOCABLE_RESOURCES", "framework-lacks-capability", [revocable(scalar("cpus", 1))], "eu"],
    ["SHARED_RESOURCES", "framework-lacks-capability", [sharedVolume("v", 1, "db")], "eu"],
    [
      "RESERVATION_REFINEMENT",
      "framework-lacks-capability",
      [reservedFor("db/hot", reservedFor("db", scalar("cpus", 1)))],
      "eu",
    ],
  ] as const)("waits for a framework with %s", (capability, reason, total, region) => {
    const scene = new Scene({ domain: regionOf("eu"), minAllocatable: [] });
    scene.addAgent("agent", Resources.fromWire(total), { domain: regionOf(region) });
    scene.addFramework("a", "db/hot");
    expect([scene.offers(), scene.why("a", "agent", "db/hot")]).toEqual([[], reason]);
    scene.addFramework("a", "db/hot", { info: frameworkInfo(capability) });
    expect(scene.offers()).toHaveLength(1);
  });

  it("keeps an old agent from multi-role frameworks and nested roles", () => {
    const scene = new Scene();
    scene.addAgent("agent", "cpus:1");
    scene.allocator.setAgent(AGENT, { ...agentSettings("cpus:1"), capabilities: new Set() });
    scene.addFramework("multi", "*", { info: frameworkInfo("MULTI_ROLE") });
    scene.addFramework("nested", "eng/web");
    expect([scene.offers(), scene.why("multi", "agent")]).toEqual([[], "agent-lacks-capability"]);
    scene.addFramework("plain");
    expect(scene.offerLines()).toEqual(["plain@agent cpus:1"]);
  });

  it("lets a framework set its own minimum", () => {
    const scene = smallScene("disk:64");
    expect([scene.offers(), scene.why("a", "agent")]).toEqual([[], "agent-too-small"]);
    const quantities = [{ quantities: Quantities.parse("disk:64").toMap() }];
    const offer_filters = new Map([["*", { min_allocatable_resources: { quantities } }]]);
    scene.addFramework("b", "*", { info: { ...frameworkInfo(), offer_filters } });
    expect(scene.offerLines()).toEqual(["b@agent disk:64"]);
  });

  it("offers a shared volume while it is in use, and charges the role for it once", () => {
    const scene = new Scene();
    const volume = Resources.fromWire([sharedVolume("v", 64)]);
    const task = volume.plus(Resources.fromWire([scalar("cpus", 1)]));
    scene.addAgent("agent", task.plus(task).withSingleCopies());
    for (const name of ["a", "b"])
      scene.addFramework(name, "db", { info: frameworkInfo("SHARED_RESOURCES") });
    scene.accept(scene.onlyOffer(), task);
    const second = scene.onlyOffer();
    expect([second.frameworkId, second.resources.equals(task)]).toEqual(["b", true]);
    scene.accept(second, task);
    expect(scene.allocator.books(AGENT).overcommitted).toBe(false);
    expect(scene.allocator.roles().map(({ held }) => String(held))).toEqual(["cpus:2;disk:64"]);
  });
});

describe("the work of one call", () => {
  function idleCluster(agents: number): Scene {
    const scene = new Scene();
    for (let index = 0; index < agents; index++) scene.addAgent(`agent-${index}`, "cpus:1");
    scene.offers();
    return scene;
  }

  it("is bounded, and the rest follows in later calls", () => {
    const scene = idleCluster(25);
    scene.addFramework("a");
    expect(scene.allocator.allocate(scene.nowMs, 10)).toHaveLength(10);
    expect(scene.offers()).toHaveLength(15);
  });

  it("does not grow with the cluster when one agent changes", () => {
    const scene = idleCluster(200);
    let looks = 0;
    const admits = () => ++looks < 0;
    scene.addFramework("a", "*", { constraints: { admits } });
    expect([scene.offers(), looks]).toEqual([[], 200]);

    const task = allocation("agent-7", "b", "*", "cpus:1");
    scene.allocator.claim(task);
    scene.allocator.release(task);
    scene.allocator.revive(A, []);
    expect([scene.offers(), looks]).toEqual([[], 201]);
  });

  it("pauses between searches of a large cluster that find nothing", () => {
    const scene = idleCluster(200);
    scene.addFramework("picky", "*", { constraints: { admits: () => false } });
    scene.offers();
    scene.addFramework("a");
    expect(scene.offers()).toEqual([]);
    scene.nowMs += 4;
    expect(scene.offers()).toHaveLength(200);
  });
});
