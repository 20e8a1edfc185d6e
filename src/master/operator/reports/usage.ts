/** `/holdfast/usage`: how the cluster's resources were divided over the last hour. It is not stored. */

import { MESOS_RESOURCES, Sight } from "../../../cluster/index.js";
import { History } from "../../../collections/history.js";
import type { UsageSeries } from "../../../reports/shapes.js";
import { nowMs } from "../../../system/clock.js";
import type { Loop } from "../../loop.js";
import { Pacer } from "../output/pacer.js";
import { splitOf } from "./split.js";
import { secondsOf } from "./values.js";

const INTERVAL_MS = 10_000;
const KEPT_MS = 3_600_000;

export class UsageLog {
  private readonly points = new History<UsageSeries["points"][number]>(KEPT_MS / INTERVAL_MS);
  private readonly timer = setInterval(() => this.sample().catch(() => {}), INTERVAL_MS).unref();

  constructor(private readonly loop: Loop) {}

  series(): UsageSeries {
    return { now: secondsOf(nowMs()), points: this.points.inOrder() };
  }

  close(): void {
    clearInterval(this.timer);
  }

  /** It fails only if the loop has stopped. */
  private async sample(): Promise<void> {
    const agents = await this.loop.read((cluster) =>
      cluster.snapshot(new Sight(undefined, undefined)).agentBooks(),
    );
    const splits = Object.entries(await splitOf(new Pacer(), agents));
    const resources = Object.fromEntries(splits.filter(([name]) => MESOS_RESOURCES.includes(name)));
    this.points.add({ at: secondsOf(nowMs()), resources });
  }
}
