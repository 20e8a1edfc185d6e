import { lookup } from "node:dns/promises";
import type { Logger } from "../log/logger.js";
import { fatal } from "../system/errors.js";
import { followLeader } from "../zookeeper/election.js";
import type { AgentConfig } from "./flags.js";

export interface KnownMaster {
  readonly pid: string;
  readonly hostname: string;
}

/** Tells of the master, then of each new leader or the lack of one. Resolves when it will tell no more. */
export type MasterDetector = (
  onMaster: (master: KnownMaster | undefined) => void,
  until: AbortSignal,
) => Promise<void>;

export async function detectorFor(config: AgentConfig, log: Logger): Promise<MasterDetector> {
  const { master, zkSessionTimeoutMs: timeoutMs } = config;
  if ("servers" in master) {
    return (onMaster, signal) =>
      followLeader({
        ...{ address: master, timeoutMs, signal },
        onLeader: (leader) =>
          onMaster(leader?.pid ? { pid: leader.pid, hostname: leader.hostname ?? "" } : undefined),
        onTrouble: ({ message }) => log.warn(`Cannot tell which master leads: ${message}`),
      });
  }
  // A master's pid holds its address, never its name.
  const { address } = await lookup(master.host, { family: 4 }).catch((error: unknown) => {
    throw fatal(`Cannot find the address of ${master.host}, given in --master`, error);
  });
  return async (onMaster) => onMaster({ pid: `master@${address}:${master.port}`, hostname: master.host });
}
