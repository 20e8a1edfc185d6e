import type { Logger } from "../log/logger.js";
import type { Verbosity } from "../log/verbosity.js";
import type { MasterInfo } from "../wire/generated/mesos.js";
import type { MasterConfig } from "./flags.js";
import type { Loop } from "./loop.js";
import type { MeteredCluster } from "./metrics/meters.js";
import type { PeerCounts } from "./metrics/peers.js";
import type { Standing } from "./metrics/process.js";
import type { UsageLog } from "./operator/reports/usage.js";
import type { EventFeed } from "./operator/v1/event-feed.js";
import type { Sandboxes } from "./sandboxes.js";
import type { WrongSecrets } from "./security/wrong-secrets.js";

/** What the master's routes work with. */
export interface MasterContext {
  readonly config: MasterConfig;
  readonly info: MasterInfo;
  readonly startedMs: number;
  readonly electedMs: number;
  standing(): Standing;
  readonly loop: Loop;
  readonly meters: Pick<MeteredCluster, "families">;
  readonly peerCounts: PeerCounts;
  readonly log: Logger;
  readonly verbosity: Verbosity;
  readonly wrongSecrets: WrongSecrets;
  readonly events: EventFeed;
  readonly sandboxes: Sandboxes;
  readonly usage: UsageLog;
}

/** The part of it that outlasts a term, and that a standby has too. */
export type ProcessContext = Pick<
  MasterContext,
  "config" | "info" | "startedMs" | "log" | "verbosity" | "wrongSecrets" | "standing"
>;
