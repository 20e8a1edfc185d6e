import { createHash } from "node:crypto";
import { expect, it } from "vitest";
import { Cluster } from "./cluster.js";
import { Recovery } from "./recovery.js";
import { durableFacts } from "./testing/invariants.js";
import { addAgent, idle, run } from "./testing/scenes.js";

const hashed = (key) => `sha256/${createHash("sha256").update(key).digest("hex")}`;

it.each([
  ["plain", (key) => key],
  ["hashed", hashed],
])(
  "a standby that follows %s keys has what a restart would, and keeps nothing of work that has gone",
  (_, storedKey) => {
    const { world, agent, app } = idle();
    const { config, master } = world.state;
    const standby = new Recovery(config, master);
    let before = new Map();
    const follow = () => {
      for (const key of new Set([...before.keys(), ...world.registry.keys()]))
        if (before.get(key) !== world.registry.get(key))
          standby.take(storedKey(key), world.registry.get(key));
      before = new Map(world.registry);
    };

    run(app, agent, "3:odd/id", { executor: "custom" });
    follow();
    agent.update(app, "3:odd/id", "TASK_FINISHED");
    agent.executorExited(app, "custom");
    follow();
    expect([standby.state.agents.byId.size, standby.state.frameworks.byId.size]).toEqual([0, 0]);
    expect([standby.state.allocator.roles(), standby.state.allocator.nextWakeMs()]).toEqual([[], undefined]);

    const lost = addAgent(world);
    run(app, addAgent(world), "stays");
    run(app, lost, "away");
    follow();
    lost.becomeUnreachable();
    follow();
    Array.from(standby.finish(world.nowMs));
    const cold = Recovery.of(config, master, [...world.registry.values()], world.nowMs);
    const shown = (recovery) => {
      const { state, views } = new Cluster(recovery);
      const { tasks, unreachableTasks, claimed } = views.of(state.frameworks.get(app.id));
      const ids = (list) => Array.from(list.freeze(), ({ id }) => id);
      return [ids(tasks), ids(unreachableTasks), [...claimed], durableFacts(state), state.allocator.roles()];
    };
    expect(shown(standby)).toEqual(shown(cold));
    expect(shown(standby).slice(0, 2)).toEqual([["stays"], ["away"]]);
  },
);
