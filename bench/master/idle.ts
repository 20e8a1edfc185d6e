/** A cluster with nothing to do: every framework declines every offer. */
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Offer } from "../../src/wire/generated/mesos.js";
import type { Figures } from "./figures.js";
import { Rig, type RunOptions, timed } from "./rig.js";
import { cpusIn, VARIED } from "./shape.js";
import { cpuMsOf } from "./usage.js";

const FRAMEWORKS = 50;
/** Long enough for a master that offers each agent to all frameworks at once to have done so. */
const WARM_UP_MS = 20_000;
/** Two rounds of pings. */
const WINDOW_MS = 30_000;

export function runIdle(options: RunOptions): Promise<Figures> {
  return Rig.use(options, async (rig) => {
    const { master, progress, schedulers } = rig;
    await rig.start(options.agents ?? 500, VARIED);
    await rig.admitAgents("registered");
    const offers = new EventEmitter();
    const decline = (offer: Offer) => {
      offers.emit(`${offer.agent_id.value} ${cpusIn(offer)}`);
      return [];
    };
    for (let count = 0; count < FRAMEWORKS; count++) await rig.subscribe(decline);
    for (const scheduler of schedulers) scheduler.revive();
    await sleep(WARM_UP_MS);

    for (const scheduler of schedulers) scheduler.offerCount = 0;
    const cpuBeforeMs = cpuMsOf(master.pid);
    const seconds = (await timed(() => sleep(WINDOW_MS))) / 1000;
    const cpuPercent = (cpuMsOf(master.pid) - cpuBeforeMs) / seconds / 10;
    const counts = schedulers.map(({ offerCount }) => offerCount);

    let taken: Offer | undefined;
    const newcomer = await rig.subscribe((offer) => {
      if (taken) return decline(offer);
      taken = offer;
      offers.emit("taken");
      return VARIED.tasksFor(offer, () => 1).slice(0, 1);
    });
    newcomer.revive();
    const newcomerMs = await timed(() => once(offers, "taken"));
    await progress.reach("acknowledged", 1);
    await sleep(1500);
    rig.agents.find(({ id }) => id === taken?.agent_id.value)?.finishTasks();
    const reofferMs = await timed(() => once(offers, `${taken?.agent_id.value} ${taken && cpusIn(taken)}`));
    progress.requireNoFailure();

    const offersPerSecond = counts.reduce((sum, count) => sum + count) / seconds;
    return { offersPerSecond, cpuPercent, fewestOffers: Math.min(...counts), newcomerMs, reofferMs };
  });
}
