/** The election that Mesos's masters hold, and that its agents and frameworks watch. */
import { setTimeout as sleep } from "node:timers/promises";
import { MasterInfo } from "../wire/generated/mesos.js";
import { fromJson, toJson } from "../wire/json.js";
import { formatZooKeeperAddress, type ZooKeeperAddress } from "./address.js";
import { createMember, getChildren, getData, tolerate, watchExistence } from "./requests.js";
import { ensurePath, Session } from "./session.js";

const PREFIX = "json.info_";
const CANDIDATE = /^json\.info_\d{10}$/;

/** Mesos's default. */
export const DEFAULT_SESSION_TIMEOUT_MS = 10_000;

/** Between sessions, so that a lasting refusal does not spin. */
const RETRY_PAUSE_MS = 1000;

export interface Leader {
  /** The path of its node. */
  readonly node: string;
  readonly info: MasterInfo;
  readonly candidateCount: number;
}

/** Stands for election for as long as the session lasts. Gives the path of the candidate's node. */
export async function stand(session: Session, address: ZooKeeperAddress, info: MasterInfo): Promise<string> {
  const access = address.credentials ? "readable" : "open";
  await ensurePath(session, address.path, access);
  // A repeat would leave a second node that could win, and that nobody would know for their own.
  return session.send(createMember(`${address.path}/${PREFIX}`, toJson(MasterInfo, info), access), false);
}

/** A candidate's node has been deleted, though its session lives on. */
export class DeposedError extends Error {}

/** A name proves nothing: if the election's path is deleted, its numbers start again. */
export async function requireCandidate(session: Pick<Session, "owns">, node: string): Promise<void> {
  if (!(await session.owns(node))) throw new DeposedError(`its node ${node} has been deleted`);
}

/** The leader now and after each change among the candidates, until the session ends, which it throws. */
export async function* leaders(session: Session, path: string): AsyncGenerator<Leader | undefined, never> {
  for (;;) {
    const changed = session.nextChange();
    yield await currentLeader(session, path);
    await changed;
  }
}

export async function currentLeader(
  session: Pick<Session, "send">,
  path: string,
): Promise<Leader | undefined> {
  for (;;) {
    const names = await session.send(getChildren(path, true)).catch(tolerate("no such node"));
    if (!names) {
      const hasAppeared = await session.send(watchExistence(path)).then(() => true, tolerate("no such node"));
      if (hasAppeared) continue;
    }
    const [first, ...others] = (names ?? []).filter((name) => CANDIDATE.test(name)).sort();
    if (first === undefined) return undefined;
    const node = `${path}/${first}`;
    const data = await session.send(getData(node)).catch(tolerate("no such node"));
    if (data) return { node, info: fromJson(MasterInfo, data.toString()), candidateCount: 1 + others.length };
  }
}

/** The leading master. Throws an error that names the cause if there is none, or ZooKeeper does not answer. */
export async function findLeader(address: ZooKeeperAddress, signal?: AbortSignal): Promise<MasterInfo> {
  signal?.throwIfAborted();
  const session = new Session({ address, timeoutMs: DEFAULT_SESSION_TIMEOUT_MS });
  const abort = () => void session.close();
  signal?.addEventListener("abort", abort);
  try {
    const leader = await currentLeader(session, address.path);
    if (!leader) throw new Error(`no master is running under ${formatZooKeeperAddress(address)}`);
    return leader.info;
  } finally {
    signal?.removeEventListener("abort", abort);
    await session.close();
  }
}

export interface FollowOptions {
  readonly address: ZooKeeperAddress;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  /** Called for each new leader, and with nothing when there is none. */
  onLeader(leader: MasterInfo | undefined): void;
  /** ZooKeeper is out of reach or refuses. The last leader stands until more is known. */
  onTrouble(error: Error): void;
}

/** Follows the leader through any number of sessions. Resolves once `signal` has aborted. */
export async function followLeader(options: FollowOptions): Promise<void> {
  const { address, timeoutMs, signal, onLeader, onTrouble } = options;
  let known: string | undefined;
  while (!signal.aborted) {
    const session = new Session({ address, timeoutMs });
    const abort = () => void session.close();
    signal.addEventListener("abort", abort);
    try {
      for await (const leader of leaders(session, address.path)) {
        if (leader?.info.id !== known && !signal.aborted) onLeader(leader?.info);
        known = leader?.info.id;
      }
    } catch (error) {
      if (!signal.aborted) onTrouble(error as Error);
    }
    signal.removeEventListener("abort", abort);
    await session.close();
    await sleep(RETRY_PAUSE_MS, undefined, { signal }).catch(() => {});
  }
}
