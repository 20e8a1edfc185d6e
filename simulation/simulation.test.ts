import { describe, expect, it, vi } from "vitest";
import type { Quota } from "../src/cluster/allocator/types.js";
import { Cluster } from "../src/cluster/cluster.js";
import type { Input, Outcome } from "../src/cluster/inputs.js";
import { isRemoving } from "../src/cluster/model/framework.js";
import type { State } from "../src/cluster/model/state.js";
import { confirmShutdown } from "../src/cluster/protocol/removal/shutdown.js";
import { Recovery } from "../src/cluster/recovery.js";
import { Quantities } from "../src/resources/quantities.js";
import { MILESTONES, Reach } from "./reach.js";
import { type RunOptions, runSeed } from "./run.js";

const seeds = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

async function transcriptOf(seed: number) {
  const lines: string[] = [];
  await runSeed(seed, { transcript: (line) => lines.push(line) });
  return lines;
}

/** Whether one of the first seeds finds that this core breaks the rule. */
async function isCaught(core: RunOptions["core"], rule: string) {
  for (const seed of seeds(250)) if ((await runSeed(seed, { core }))?.rule === rule) return true;
  return false;
}

/** A core whose state is tampered with just before it makes its offers. */
function tampered(tamper: (state: State) => void): typeof Cluster {
  return class extends Cluster {
    override endTurn(nowMs: number) {
      tamper(this.state);
      return super.endTurn(nowMs);
    }
  };
}

function ignoring(part: keyof Quota): typeof Cluster {
  return tampered(({ quotas, allocator }) => {
    for (const [role, quota] of quotas) {
      if (!allocator.role(role).quota[part].isEmpty)
        allocator.setQuota(role, { ...quota, [part]: Quantities.EMPTY });
    }
  });
}

describe("the simulation", () => {
  it("finds no fault in 250 seeds, which reach every milestone", async () => {
    const reach = new Reach();
    const failures = [];
    for (const seed of seeds(250)) {
      const violation = await runSeed(seed, { reach });
      if (violation) failures.push(`seed ${seed}: ${violation.message}`);
    }
    expect(failures).toEqual([]);
    expect(MILESTONES.filter((milestone) => reach.of(milestone) === 0)).toEqual([]);
  });

  it("replays a seed exactly", async () => {
    const transcript = await transcriptOf(7);
    expect(transcript.at(-2)).toContain("nothing is left behind");
    expect(await transcriptOf(7)).toEqual(transcript);
    expect(await transcriptOf(8)).not.toEqual(transcript);
  });
});

describe("the simulation catches a master that", () => {
  it("frees a removed framework's resources at once, as Mesos does", async () => {
    class FreesAtOnce extends Cluster {
      override apply(input: Input, nowMs: number): Outcome {
        const outcome = super.apply(input, nowMs);
        for (const framework of this.state.frameworks.values()) {
          if (!isRemoving(framework)) continue;
          for (const tenancy of framework.tenancies.values())
            confirmShutdown(this.state, tenancy, "inventory");
        }
        return outcome;
      }
    }
    expect(await isCaught(FreesAtOnce, "double booking")).toBe(true);
  });

  it("releases a claim that has ended", async () => {
    const core = tampered(({ agents, allocator }) => {
      for (const { tenancies } of agents.values()) {
        for (const { claimCount, lastAllocation } of tenancies.values())
          if (claimCount === 0 && lastAllocation) allocator.release(lastAllocation);
      }
    });
    expect(await isCaught(core, "unaccounted release")).toBe(true);
  });

  it("does not store its executors", async () => {
    class ForgetsExecutors extends Cluster {
      override endTurn(nowMs: number) {
        const { writes, effects } = super.endTurn(nowMs);
        return { writes: writes.filter(({ record }) => !record?.executor), effects };
      }
    }
    expect(await isCaught(ForgetsExecutors, "lost by a restart")).toBe(true);
  });

  it("takes a backup at its word", async () => {
    const { take } = Recovery.prototype;
    vi.spyOn(Recovery.prototype, "take").mockImplementation(function (key, record) {
      if (!record?.restoration) take.call(this, key, record);
    });
    expect(await isCaught(Cluster, "order without grounds")).toBe(true);
  });

  it("ignores limits", async () => {
    expect(await isCaught(ignoring("limits"), "offer past a limit")).toBe(true);
  });

  it("keeps no headroom for guarantees", async () => {
    expect(await isCaught(ignoring("guarantees"), "offer eats a guarantee")).toBe(true);
  });

  it("charges a role for its claims on an unreachable agent", async () => {
    const core = tampered(({ agents, allocator }) => {
      for (const { id } of agents.inState("UNREACHABLE")) allocator.setAgentCounted(id, true);
    });
    expect(await isCaught(core, "quota miscounted")).toBe(true);
  });

  it("offers nothing to a role with a quota", async () => {
    const core = tampered(({ frameworks, quotas, allocator }) => {
      for (const { id } of frameworks.values())
        for (const role of quotas.keys()) allocator.suppress(id, [role]);
    });
    expect(await isCaught(core, "never: guarantees are met")).toBe(true);
  });

  it.each(["quota", "weight"])("does not store a %s", async (kind) => {
    const core = tampered(({ turn }) => {
      for (const thing of turn.changed.keys()) if (thing.kind === kind) turn.changed.delete(thing);
    });
    expect(await isCaught(core, "lost by a restart")).toBe(true);
  });

  it("calls an agent drained as soon as it is told to drain", async () => {
    const core = tampered(({ agents, turn }) => {
      for (const agent of agents.values()) {
        if (!agent.drain) continue;
        agent.drain = { ...agent.drain, info: { ...agent.drain.info, state: "DRAINED" } };
        turn.agentsToCheck.delete(agent);
      }
    });
    expect(await isCaught(core, "drained too soon")).toBe(true);
  });

  it("never tells an agent to shut a framework down", async () => {
    class KeepsQuiet extends Cluster {
      override endTurn(nowMs: number) {
        const { writes, effects } = super.endTurn(nowMs);
        const kept = effects.filter(
          (each) => each.type !== "message" || each.message.name !== "shutdownFramework",
        );
        return { writes, effects: kept };
      }
    }
    expect(await isCaught(KeepsQuiet, "never: nothing is left behind")).toBe(true);
  });
});
