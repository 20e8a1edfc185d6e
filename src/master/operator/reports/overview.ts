/** `/holdfast/overview` */

const MAX_AWAITED_NAMED = 20;

import type { AgentBooks, FrameworkView } from "../../../cluster/index.js";
import { flatMapped } from "../../../collections/iterables.js";
import { Tally } from "../../../collections/tally.js";
import type { Overview } from "../../../reports/shapes.js";
import { nowMs } from "../../../system/clock.js";
import { HOLDFAST_VERSION } from "../../../version.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import type { MasterContext } from "../../context.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { currentRunsOf } from "./runs.js";
import { splitOf } from "./split.js";
import { secondsOf } from "./values.js";

export function overviewReport({
  config,
  info,
  electedMs,
}: MasterContext): Read<
  { agents: AgentBooks[]; frameworks: readonly FrameworkView[]; heldCount: number },
  Overview
> {
  return {
    take: (snapshot) => ({
      agents: snapshot.agentBooks(),
      frameworks: snapshot.frameworks().current,
      heldCount: snapshot.heldOrders().length,
    }),
    show: async ({ agents, frameworks, heldCount }, pacer) => {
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
        tasks: await countBy(pacer, flatMapped(frameworks, currentRunsOf), ({ isLive, state }) =>
          isLive ? state : undefined,
        ),
        oldest_removal_began_at: secondsOf(removalsMs[0]),
        held_orders: heldCount,
        awaited_frameworks: {
          total: awaited.length,
          rows: awaited.slice(0, MAX_AWAITED_NAMED).map(({ id, info }) => ({ id, name: info.name })),
        },
      };
    },
  };
}

async function countBy<Item>(
  pacer: Pacer,
  items: Iterable<Item>,
  kindOf: (item: Item) => string | undefined,
) {
  const counts = new Tally();
  await pacer.each(items, (item) => {
    const kind = kindOf(item);
    if (kind !== undefined) counts.add(kind);
  });
  return Object.fromEntries(counts);
}
