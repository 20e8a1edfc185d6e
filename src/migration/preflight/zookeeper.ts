/** Whether Holdfast's masters could use a Mesos cluster's ZooKeeper. */

import { posix } from "node:path";
import { SharedLog } from "../../registry/replication/shared-log.js";
import { describeError } from "../../system/errors.js";
import { formatZooKeeperAddress, type ZooKeeperAddress } from "../../zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS } from "../../zookeeper/election.js";
import * as zk from "../../zookeeper/requests.js";
import { Session } from "../../zookeeper/session.js";
import type { Findings } from "./findings.js";

export async function checkZooKeeper(address: ZooKeeperAddress, findings: Findings): Promise<void> {
  const session = new Session({ address, timeoutMs: DEFAULT_SESSION_TIMEOUT_MS });
  const shared = new SharedLog(session, address);
  try {
    for (const parent of [address.path, posix.dirname(shared.home)]) {
      // ZooKeeper judges the first step, and the second always fails, so nothing is made.
      const probe = zk.multi([
        zk.create(`${parent}/holdfast-preflight`, "", "open", zk.EPHEMERAL),
        zk.check(`${parent}/holdfast-preflight`, 1),
      ]);
      await session.send(probe).catch(zk.tolerate("wrong version")).catch(zk.tolerate("no such node"));
    }
    if ((await shared.clusterId()) !== undefined) {
      findings.differences.push(
        `There is a registry at ${shared.location} already. It follows Mesos only if no master has led on it since its import or its export.`,
      );
    }
  } catch (error) {
    const problem = `${formatZooKeeperAddress(address)}: ${describeError(error)}.`;
    if (error instanceof zk.ZooKeeperError)
      findings.blockers.push(`Holdfast could not write under ${problem}`);
    else findings.unseen.push(`ZooKeeper cannot be reached from here, at ${problem}`);
  } finally {
    await session.close();
  }
  if (!address.credentials) {
    findings.differences.push(
      "--zk has no user:password, so anyone who reaches ZooKeeper can read the registry. Secrets are kept out of it, and with them unsent launches.",
    );
  }
}
