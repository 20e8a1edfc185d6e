/** A scheduler that tells when it hears what. In the agents' process, their work would count as the master's delay. */
import { Scheduler } from "../../src/client/index.js";
import type { FrameworkInfo } from "../../src/wire/generated/mesos.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS, followLeader } from "../../src/zookeeper/election.js";

export type Sighting = { readonly atMs: number } & (
  | { readonly what: "election" | "offer"; readonly leaderId: string | undefined }
  | { readonly what: "subscription"; readonly framework: FrameworkInfo }
  | { readonly what: "loss"; readonly message: string | undefined }
);

const master = process.argv[2] ?? "";
const tell = (sighting: Sighting) => process.send?.(sighting);
process.once("disconnect", () => process.exit());

void followLeader({
  address: parseZooKeeperAddress(master),
  timeoutMs: DEFAULT_SESSION_TIMEOUT_MS,
  signal: new AbortController().signal,
  onLeader: (leader) => leader && tell({ what: "election", leaderId: leader.id, atMs: Date.now() }),
  onTrouble: () => {},
});

const framework = { user: "bench", name: "bench", checkpoint: true, failover_timeout: 3600 };
const scheduler = await Scheduler.subscribe({ master, framework });
let leaderId: string | undefined;
for await (const event of scheduler) {
  const atMs = Date.now();
  if (event.type === "SUBSCRIBED") {
    leaderId = event.subscribed.master_info?.id;
    tell({ what: "subscription", framework: { ...framework, id: scheduler.frameworkId }, atMs });
  }
  if (event.type === "OFFERS") tell({ what: "offer", leaderId, atMs });
  if (event.type === "UPDATE" && event.update.status.state !== "TASK_RUNNING")
    tell({ what: "loss", message: event.update.status.message, atMs });
}
