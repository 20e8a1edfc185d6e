import { randomUUID } from "node:crypto";
import { MESOS_VERSION } from "../version.js";
import type { DomainInfo, MasterInfo } from "../wire/generated/mesos.js";
import { MASTER_ACTOR } from "./peers.js";

export function createMasterInfo(
  ip: string,
  port: number,
  hostname: string,
  domain: DomainInfo | undefined,
): MasterInfo {
  return {
    id: randomUUID(),
    // Mesos reads the address's bytes as a little-endian number, and clients undo that.
    ip: Buffer.from(ip.split(".").map(Number)).readUInt32LE(),
    port,
    pid: `${MASTER_ACTOR}@${ip}:${port}`,
    hostname,
    version: MESOS_VERSION,
    address: { hostname, ip, port },
    domain,
    capabilities: [{ type: "AGENT_UPDATE" }, { type: "AGENT_DRAINING" }, { type: "QUOTA_V2" }],
  };
}
