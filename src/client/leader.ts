/** Finding the master behind an address that may be ZooKeeper's. */
import { setMaxListeners } from "node:events";
import { describeError } from "../system/errors.js";
import type { MasterInfo } from "../wire/generated/mesos.js";
import {
  formatZooKeeperAddress,
  isZooKeeperAddress,
  parseZooKeeperAddress,
  type ZooKeeperAddress,
} from "../zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS, findLeader, followLeader } from "../zookeeper/election.js";
import { MasterError } from "./errors.js";
import { masterUrl } from "./http.js";

/** Watching takes a ZooKeeper session, which a request that is answered at once is not worth. */
const UNWATCHED_MS = 1000;

/** Throws a `MasterError` if the text is no address. */
export function parseMaster(master: string): URL | ZooKeeperAddress {
  if (!isZooKeeperAddress(master.trim())) return masterUrl(master);
  try {
    return parseZooKeeperAddress(master);
  } catch (error) {
    throw new MasterError(`Cannot use that zk:// address: ${describeError(error)}.`);
  }
}

export function isThroughZooKeeper(master: string): boolean {
  return !(parseMaster(master) instanceof URL);
}

/** For messages, so without any password. */
export function nameOfMaster(master: string): string {
  const address = parseMaster(master);
  return address instanceof URL ? address.host : formatZooKeeperAddress(address);
}

export interface Leader {
  readonly url: URL;
  /** Only ZooKeeper gives it. */
  readonly info?: MasterInfo;
}

export async function locateLeader(master: string, signal?: AbortSignal): Promise<Leader> {
  const address = parseMaster(master);
  if (address instanceof URL) return { url: address };
  try {
    const info = await findLeader(address, signal);
    return { url: urlOf(info), info };
  } catch (cause) {
    throw new MasterError(
      `Cannot find the leader at ${nameOfMaster(master)}: ${describeError(cause)}`,
      undefined,
      { cause },
    );
  }
}

function urlOf({ hostname, address, port }: MasterInfo): URL {
  return masterUrl(`${hostname ?? address?.ip}:${port}`);
}

/** Every call that is under way listens to it. */
function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Where a subscription belongs. A leader that is frozen or cut off closes no stream, so ZooKeeper is watched. */
export class LeaderWatch {
  url: URL;
  private change = sharedController();

  /** Begins with the master that the subscription began on. */
  constructor(master: string, { url, info }: Leader, until: AbortSignal) {
    this.url = url;
    const address = parseMaster(master);
    if (address instanceof URL) return;
    let currentId = info?.id;
    const onLeader = (leader: MasterInfo | undefined) => {
      if (!leader || leader.id === currentId) return;
      currentId = leader.id;
      this.url = urlOf(leader);
      const { change } = this;
      this.change = sharedController();
      change.abort();
    };
    void followLeader({
      address,
      timeoutMs: DEFAULT_SESSION_TIMEOUT_MS,
      signal: until,
      onLeader,
      onTrouble: () => {},
    });
  }

  /** Aborts when the master at `url` is no longer the leader. */
  get deposed(): AbortSignal {
    return this.change.signal;
  }
}

/** Runs a request with a signal that aborts if another master is elected while it waits. */
export async function unlessDeposed<T>(
  master: string,
  leader: Leader,
  request: (signal?: AbortSignal) => Promise<T>,
): Promise<T> {
  if (!leader.info) return request();
  const [deposed, finished] = [new AbortController(), new AbortController()];
  const watch = setTimeout(() => {
    new LeaderWatch(master, leader, finished.signal).deposed.addEventListener("abort", () =>
      deposed.abort(new Error("another master has been elected")),
    );
  }, UNWATCHED_MS);
  try {
    return await request(deposed.signal);
  } finally {
    clearTimeout(watch);
    finished.abort();
  }
}
