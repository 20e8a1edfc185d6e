import { describe, expect, it } from "vitest";
import { addAgent, chargedCpus, idle, running, shownTasks } from "../../testing/scenes.js";
import { HOUR, MINUTE, SECOND, World } from "../../testing/world.js";

/** Agents whose last answered ping was sent just now, so that they lapse 15 s + 5 × 15 s from now. */
function silentAgents(world: World, count: number) {
  const agents = Array.from({ length: count }, () => addAgent(world));
  for (const agent of agents) agent.answersPings = false;
  return { agents, states: () => agents.map(({ state }) => state) };
}

describe("pings", () => {
  it("go out once in each timeout, and keep an agent that answers", () => {
    const { world, agent } = idle();
    world.advance(HOUR);
    expect([agent.pings.length, agent.state]).toEqual([241, "CONNECTED"]);
  });

  it("make an agent unreachable when five in a row go unanswered", () => {
    const world = new World();
    const { states } = silentAgents(world, 1);
    world.advance(90 * SECOND - 1);
    expect(states()).toEqual(["CONNECTED"]);
    world.advance(1);
    expect(states()).toEqual(["UNREACHABLE"]);
  });

  it("are counted afresh after any pong", () => {
    const { world, agent } = idle();
    agent.answersPings = false;
    for (let round = 0; round < 3; round++) {
      world.advance(89 * SECOND - (round > 0 ? 15 * SECOND : 0));
      agent.pong(agent.pings[0]);
    }
    expect(agent.state).toBe("CONNECTED");
  });

  it("give up on an agent that hears nothing, however often it re-registers", () => {
    const { world, agent, app } = running();
    agent.answersPings = false;
    world.advance(MINUTE);
    agent.reregister();
    world.advance(MINUTE);
    expect(app.heard("t1")).toEqual(["t1 TASK_UNREACHABLE REASON_AGENT_REMOVED"]);
  });

  it("do not hold the master's own stall against an agent", () => {
    const world = new World({ maxAgentPingTimeouts: 1 });
    const { states } = silentAgents(world, 1);
    world.advance(20 * SECOND);
    world.stall(HOUR);
    world.advance(10 * SECOND - 1);
    expect(states()).toEqual(["CONNECTED"]);
    world.advance(1);
    expect(states()).toEqual(["UNREACHABLE"]);
  });

  it.each(["broken link", "restart"])(
    "do not save an agent that never re-registers after a %s (MESOS-6286)",
    (cause) => {
      const { world, agent } = running();
      if (cause === "restart") world.restart();
      else agent.breakLink();
      world.advance(10 * MINUTE - 1);
      expect(agent.state).not.toBe("UNREACHABLE");
      expect(agent.heard()).toContain("please re-register");
      world.advance(1);
      expect([agent.state, agent.claims]).toEqual(["UNREACHABLE", ["task t1"]]);
    },
  );
});

describe("--agent_removal_rate_limit", () => {
  it("spaces agents out, and spares one that answers while it waits", () => {
    const world = new World({ agentRemovalRateLimit: { permits: 2, perMs: 10 * MINUTE } });
    const { agents, states } = silentAgents(world, 3);
    world.advance(90 * SECOND);
    expect(states()).toEqual(["UNREACHABLE", "CONNECTED", "CONNECTED"]);
    world.advance(5 * MINUTE - 1);
    expect(states()).toEqual(["UNREACHABLE", "CONNECTED", "CONNECTED"]);
    agents[1]?.pong();
    world.advance(1);
    expect(states()).toEqual(["UNREACHABLE", "CONNECTED", "UNREACHABLE"]);
  });
});

describe("--recovery_agent_removal_limit", () => {
  it.each([
    { returning: 2, halts: false, missing: "UNREACHABLE" },
    { returning: 1, halts: true, missing: "RECOVERED" },
  ])(
    "of 50% with $returning of 4 agents back leaves the others $missing",
    ({ returning, halts, missing }) => {
      const world = new World({ recoveryAgentRemovalLimit: 0.5 });
      const agents = Array.from({ length: 4 }, () => addAgent(world));
      world.restart();
      for (const agent of agents.slice(0, returning)) agent.reregister();
      world.advance(10 * MINUTE);
      expect(world.effects.some(({ type }) => type === "halt")).toBe(halts);
      expect(agents.at(-1)?.state).toBe(missing);
    },
  );
});

describe("a broken link", () => {
  it("takes back offers, and tells a checkpointing framework nothing else", () => {
    const { agent, app } = running();
    agent.breakLink();
    expect([agent.state, app.offeredCpus, app.heard()]).toEqual(["DISCONNECTED", 0, []]);
    agent.reregister();
    expect([agent.state, app.offeredCpus, app.heard()]).toEqual(["CONNECTED", 3, []]);
  });

  it("is TASK_LOST to a framework that does not checkpoint, yet the resources are never offered (MESOS-7911)", () => {
    const { agent, app } = running({ info: { checkpoint: false } });
    agent.breakLink();
    agent.breakLink();
    expect(app.heard()).toEqual(["t1 TASK_LOST REASON_AGENT_DISCONNECTED"]);
    expect(agent.claims).toEqual(["task t1"]);
    agent.reregister();
    expect(app.offeredCpus).toBe(3);
  });
});

describe("an unreachable agent", () => {
  it.each([
    { partitionAware: true, state: "TASK_UNREACHABLE" },
    { partitionAware: false, state: "TASK_LOST" },
  ])("has its tasks reported $state, and taken back when it returns", ({ partitionAware, state }) => {
    const scene = running({ partitionAware });
    const { agent, app } = scene;
    agent.becomeUnreachable();
    expect(app.heard()).toEqual([`t1 ${state} REASON_AGENT_REMOVED`, "FAILURE of the agent"]);
    expect(app.statuses.at(-1)).toMatchObject({
      source: "SOURCE_MASTER",
      unreachable_time: expect.anything(),
    });
    expect(shownTasks(scene)).toEqual([`t1 ${state} REASON_AGENT_REMOVED`]);

    agent.reregister();
    expect(app.heard()).toEqual(["t1 TASK_RUNNING REASON_AGENT_REREGISTERED"]);
    expect([agent.heard(), shownTasks(scene)]).toEqual([["reregistered"], ["t1 TASK_RUNNING"]]);
  });

  it("keeps its claims, which count toward no share until it is back", () => {
    const { world, agent } = running();
    agent.becomeUnreachable();
    expect([agent.claims, chargedCpus(world)]).toEqual([["task t1"], 0]);
    world.restart();
    expect([agent.state, chargedCpus(world)]).toEqual(["UNREACHABLE", 0]);
    agent.reregister();
    expect(chargedCpus(world)).toBe(1);
  });

  it("is asked to re-register when it speaks, and is not believed until it has", () => {
    const { agent, app } = running();
    agent.becomeUnreachable();
    app.heard();
    agent.reachable = true;
    agent.update(app, "t1", "TASK_FINISHED");
    expect([agent.heard(), app.heard(), agent.claims]).toEqual([["please re-register"], [], ["task t1"]]);
    agent.reregister();
    expect(agent.claims).toEqual([]);
  });
});
