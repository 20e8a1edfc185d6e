/** `/holdfast/overview` */

import type { AgentBooks, FrameworkView, OverdueOffers } from "../../../cluster/index.js";
import { flatMapped } from "../../../collections/iterables.js";
import { Tally } from "../../../collections/tally.js";
import type { Overview } from "../../../reports/shapes.js";
import { nowMs } from "../../../system/clock.js";
import { HOLDFAST_VERSION } from "../../../version.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import type { MasterContext } from "../../context.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { currentRunsOf, isUnhealthy } from "./runs.js";
import { splitOf } from "./split.js";
import { frameworkRef, secondsOf } from "./values.js";

const MAX_NAMED = 20;

interface Sources {
  readonly agents: AgentBooks[];
  readonly frameworks: readonly FrameworkView[];
  readonly heldCount: number;
  readonly overdue: OverdueOffers[];
}

export function overviewReport({ config, info, electedMs }: MasterContext): Read<Sources, Overview> {
  return {
    take: (snapshot) => ({
      agents: snapshot.agentBooks(),
      frameworks: snapshot.frameworks().current,
      heldCount: snapshot.heldOrders().length,
      overdue: snapshot.overdueOffers(nowMs()),
    }),
    show: async ({ agents, frameworks, heldCount, overdue }, pacer) => {
      const tasks = new Tally();
      let unhealthy_tasks = 0;
      await pacer.each(flatMapped(frameworks, currentRunsOf), (run) => {
        if (run.isLive) tasks.add(run.state);
        if (isUnhealthy(run)) unhealthy_tasks++;
      });
      const awaited = frameworks.filter(({ isAwaited }) => isAwaited);
      const removalsMs = frameworks.flatMap(({ cause }) => cause?.began_ms ?? []).sort((a, b) => a - b);
      return {
        now: secondsOf(nowMs()),
        cluster: config.cluster,
        master: {
          id: info.id,
          address: addressOf(info.pid ?? ""),
          version: HOLDFAST_VERSION,
          elected_at: secondsOf(electedMs),
        },
        resources: await splitOf(pacer, agents),
        agents: await countBy(pacer, agents, ({ agent }) => agent.state.name),
        frameworks: await countBy(pacer, frameworks, ({ state }) => state),
        tasks: Object.fromEntries(tasks),
        unhealthy_tasks,
        overdue_offers: overdue
          .slice(0, MAX_NAMED)
          .map(({ framework, count, sinceMs }) => ({ framework, count, since: secondsOf(sinceMs) })),
        oldest_removal_began_at: secondsOf(removalsMs[0]),
        held_orders: heldCount,
        awaited_frameworks: { total: awaited.length, rows: awaited.slice(0, MAX_NAMED).map(frameworkRef) },
      };
    },
  };
}

async function countBy<Item>(pacer: Pacer, items: Iterable<Item>, kindOf: (item: Item) => string) {
  const counts = new Tally();
  await pacer.each(items, (item) => void counts.add(kindOf(item)));
  return Object.fromEntries(counts);
}
