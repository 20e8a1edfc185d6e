import { describe, expect, it } from "vitest";
import { command } from "../testing/maintenance.js";
import { addScheduler, idle, running } from "../testing/scenes.js";
import { MINUTE, type World } from "../testing/world.js";
import { OFFER_OVERDUE_MS } from "./offer.js";

/** The lines since the last call. */
function logged(world: World, prefix: string) {
  const all = world.effects.splice(0).filter((effect) => effect.type === "log");
  return all.filter(({ message }) => message.startsWith(prefix));
}

const told = (world: World) => logged(world, "Task").map(({ message }) => message);

describe("the log", () => {
  it("tells a task's launch, each change of its health and its end, once each and with names", () => {
    const { world, agent, app } = running({ agentInfo: { hostname: "node-7" } });
    for (const healthy of [true, false, false, true, false])
      agent.update(app, "t1", "TASK_RUNNING", { healthy, message: healthy ? undefined : "No answer" });
    app.acknowledges = false;
    agent.say(agent.update(app, "t1", "TASK_KILLED", { healthy: false, message: "Signal 15" }));
    agent.reregister();
    const lines = logged(world, "Task");
    expect(lines.map(({ message }) => message)).toEqual([
      "Task launched",
      "Task is healthy",
      "Task is unhealthy: No answer",
      "Task is healthy",
      "Task is unhealthy: No answer",
      "Task killed as unhealthy: Signal 15",
    ]);
    const names = { task: "t1", framework: app.id, name: "app", agent: agent.id, hostname: "node-7" };
    for (const { fields } of lines) expect(fields).toMatchObject(names);
  });

  it.each([
    ["TASK_FAILED", [expect.stringMatching(/^Task ended: /), "Task failed: 137"]],
    ["TASK_FINISHED", ["Task finished"]],
  ] as const)("tells of a %s that is known before its update comes", (latest, lines) => {
    const { world, agent, app } = running();
    agent.update(app, "t1", "TASK_RUNNING", { latest });
    agent.update(app, "t1", latest, { message: "137" });
    expect(told(world)).toEqual(["Task launched", ...lines]);
  });

  it("tells of a refusal, a kill, a loss, a return and a write-off", () => {
    const { world, agent, app } = running();
    app.launch(agent, "large", { cpus: 100 });
    app.kill("t1");
    app.kill("t1");
    agent.becomeUnreachable();
    agent.reachable = true;
    agent.reregister();
    agent.becomeOrphaned();
    expect(told(world).map((line) => line.split(":")[0])).toEqual([
      "Task launched",
      "Task refused",
      "Task is to be killed",
      "Task is out of reach",
      "Task is back",
      "Task is out of reach",
      "Task lost",
    ]);
  });

  it("names the principal in all that a command causes, and in its refusal", () => {
    const { world, agent } = running({ agentInfo: { hostname: "node-7" } });
    world.effects = [];
    command(world, { type: "markAgentGone", agentId: agent.id, principal: "ops" });
    command(world, { type: "reactivateAgent", agentId: agent.id, principal: "intern" });
    addScheduler(world);
    const lines = logged(world, "");
    expect(
      lines.map(({ message, fields }) => [message.split(":")[0], fields.principal, fields.hostname]),
    ).toEqual([
      ["Agent is written off", "ops", "node-7"],
      ["Task lost", "ops", "node-7"],
      ["An operator made a change", "ops", "node-7"],
      ["Operator's command refused", "intern", undefined],
      ["Framework subscribed", undefined, undefined],
    ]);
  });

  it("says what was recovered", () => {
    const { world } = running();
    world.effects = [];
    world.restart();
    expect(logged(world, "Recovered")).toMatchObject([
      { fields: { agents: 1, frameworks: 1, tasks: 1, quotas: 0 } },
    ]);
  });

  it("names a framework that sits on an offer, by that offer's own age, until it answers", () => {
    const { world, app } = idle();
    const overdue = () => world.snapshot().overdueOffers(world.nowMs);
    const lines = () => logged(world, "Framework sits on offers").map(({ fields }) => fields);
    world.advance(OFFER_OVERDUE_MS / 2);
    app.decline(0);
    const sinceMs = world.nowMs;
    world.advance(OFFER_OVERDUE_MS - 1);
    expect([overdue(), lines()]).toEqual([[], []]);
    world.advance(1);
    expect(overdue()).toEqual([{ framework: { id: app.id, name: "app" }, count: 1, sinceMs }]);
    world.advance(6 * MINUTE);
    expect(lines()).toEqual(
      [30, 330].map((forSeconds) => ({ framework: app.id, name: "app", offers: 1, forSeconds })),
    );
    app.stepAside();
    world.advance(10 * MINUTE);
    expect([overdue(), lines()]).toEqual([[], []]);
  });
});
