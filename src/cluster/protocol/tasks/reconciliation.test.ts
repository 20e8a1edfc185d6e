import { describe, expect, it } from "vitest";
import { idle, run, running, type Scene } from "../../testing/scenes.js";

const SITUATIONS = {
  connected: () => {},
  disconnected: ({ agent }) => agent.breakLink(),
  recovered: ({ world, app }) => {
    world.restart();
    app.subscribe();
  },
  unreachable: ({ agent }) => agent.becomeUnreachable(),
  orphaned: ({ agent }) => agent.becomeOrphaned(),
  gone: ({ world, agent }) =>
    world.send({ type: "operator", command: { type: "markAgentGone", agentId: agent.id } }),
  unregistered: ({ agent }) => agent.unregister(),
} satisfies Record<string, (scene: Scene) => void>;

const SILENCE = "";

/** The agent's state, and then the answer for: its task by agent, and by id alone; an unknown task, both ways. */
const TABLE: [keyof typeof SITUATIONS, ...string[]][] = [
  ["connected", "RUNNING", "RUNNING", "GONE", "UNKNOWN"],
  ["disconnected", "RUNNING", "RUNNING", "GONE", "UNKNOWN"],
  ["recovered", "RUNNING", "RUNNING", SILENCE, SILENCE],
  ["unreachable", "UNREACHABLE", "UNKNOWN", "UNREACHABLE", "UNKNOWN"],
  ["orphaned", "GONE_BY_OPERATOR", "GONE_BY_OPERATOR", "GONE_BY_OPERATOR", "UNKNOWN"],
  ["gone", "GONE_BY_OPERATOR", "UNKNOWN", "GONE_BY_OPERATOR", "UNKNOWN"],
  ["unregistered", "UNKNOWN", "UNKNOWN", "UNKNOWN", "UNKNOWN"],
];

describe.each([true, false])("reconciliation (partition-aware: %s)", (partitionAware) => {
  const asHeard = (state: string) => {
    if (state === SILENCE) return [];
    return [partitionAware || state === "RUNNING" ? `TASK_${state}` : "TASK_LOST"];
  };

  it.each(TABLE)("answers for an agent that is %s", (situation, ...answers) => {
    const scene = running({ partitionAware });
    const { agent, app } = scene;
    SITUATIONS[situation](scene);
    const before = app.statuses.length;
    expect([
      app.reconcile("t1", agent),
      app.reconcile("t1"),
      app.reconcile("t9", agent),
      app.reconcile("t9"),
    ]).toEqual(answers.map(asHeard));
    expect(app.reconcile()).toEqual(answers[0] === "RUNNING" ? ["TASK_RUNNING"] : []);
    for (const { reason, source, uuid } of app.statuses.slice(before)) {
      expect([reason, source, uuid]).toEqual(["REASON_RECONCILIATION", "SOURCE_MASTER", undefined]);
    }
  });

  it("knows nothing of an unknown agent, but reports a live task whichever agent is named", () => {
    const { app } = running({ partitionAware });
    expect(app.reconcile("t9", { id: "nobody" })).toEqual(asHeard("UNKNOWN"));
    expect(app.reconcile("t1", { id: "nobody" })).toEqual(["TASK_RUNNING"]);
  });

  it("says since when an agent has been unreachable, also after a restart", () => {
    const { world, agent, app } = running({ partitionAware });
    agent.becomeUnreachable();
    const unreachable_time = { nanoseconds: BigInt(world.nowMs) * 1_000_000n };
    world.restart({ downMs: 5000 });
    app.subscribe().reconcile("t1", agent);
    expect(app.statuses.at(-1)).toMatchObject({ reason: "REASON_RECONCILIATION", unreachable_time });
  });
});

describe("reconciliation", () => {
  it("shows launches as TASK_STAGING, sent or not", () => {
    const { agent, app } = idle({ config: { agentLaunchWindow: 1 } });
    app.launch(agent, ["t1", "t2"]);
    expect(app.reconcile()).toEqual(["TASK_STAGING", "TASK_STAGING"]);
  });

  it("answers with the state being delivered, until that is acknowledged (MESOS-1389, MESOS-1799)", () => {
    const { agent, app } = idle();
    app.acknowledges = false;
    run(app, agent, "t1");
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FINISHED" });
    expect([app.reconcile(), app.reconcile("t1")]).toEqual([["TASK_RUNNING"], ["TASK_RUNNING"]]);
    app.acknowledgeLast();
    agent.update(app, "t1", "TASK_FINISHED");
    expect([app.reconcile(), app.reconcile("t1")]).toEqual([["TASK_FINISHED"], ["TASK_FINISHED"]]);
    app.acknowledgeLast();
    expect([app.reconcile(), app.reconcile("t1", agent)]).toEqual([[], ["TASK_GONE"]]);
  });
});
