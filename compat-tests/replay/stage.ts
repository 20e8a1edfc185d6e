import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TestCluster } from "../support/cluster.js";
import type { Flags } from "../support/daemon.js";
import { Master } from "../support/master.js";
import { LOOPBACK } from "../support/ports.js";
import type { Outputs } from "./outputs.js";
import { PlayedAgent } from "./played-agent.js";
import { MASTER, type Recording } from "./recording.js";

/** The master and the agents of one replay. */
export interface Stage {
  readonly master: Master;
  readonly agents: ReadonlyMap<string, PlayedAgent>;
  /** Each recorded `ip:port`, and the one that stands for it. */
  readonly addresses: ReadonlyMap<string, string>;
}

/** Starts a master with the recording's flags and files, and listens as each of its agents. */
export async function setStage(
  cluster: TestCluster,
  recording: Recording,
  command: readonly string[] | undefined,
  outputs: Outputs,
): Promise<Stage> {
  const master = new Master({
    command,
    port: await cluster.reservePort(),
    workDir: join(cluster.dir, MASTER),
    flags: await writeFlagFiles(cluster.dir, recording),
    authorization: acceptedAuthorization(recording),
  });
  cluster.defer(() => master.kill());
  const agents = new Map<string, PlayedAgent>();
  const addresses = new Map<string, string>();
  for (const [peer, recordedAddress] of Object.entries(recording.peers)) {
    const port = peer === MASTER ? master.port : await cluster.reservePort();
    addresses.set(recordedAddress, `${LOOPBACK}:${port}`);
    if (peer === MASTER) continue;
    const agent = new PlayedAgent(peer, { own: port, master: master.port }, outputs);
    agents.set(peer, agent);
    cluster.defer(() => agent.endpoint.close());
    await agent.endpoint.listen();
  }
  await master.start();
  return { master, agents, addresses };
}

/** Gives the flags, pointing those that name a file at the written copy. */
async function writeFlagFiles(dir: string, { flags, files = {} }: Recording): Promise<Flags> {
  for (const [name, content] of Object.entries(files))
    await writeFile(join(dir, name), JSON.stringify(content));
  return Object.fromEntries(
    Object.entries(flags).map(([flag, value]) => [
      flag,
      Object.hasOwn(files, String(value)) ? `file://${join(dir, String(value))}` : value,
    ]),
  );
}

/** Credentials that the recorded master took, with which to ask whether this one has started. */
function acceptedAuthorization({ lines }: Recording): string | undefined {
  const accepted = lines.find((line) => line.kind === "response" && line.status === 200);
  const request = lines
    .filter((line) => line.kind === "request")
    .find(({ id }) => accepted?.kind === "response" && id === accepted.id);
  return request?.headers.Authorization;
}
