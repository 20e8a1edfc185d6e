import { addressOf } from "../wire/libprocess/pid.js";
import type { Connection, Message } from "../wire/server.js";
import { setNewest } from "./admission/bounded.js";

/** Well above the largest clusters. For an agent that is forgotten, no connection counts as old. */
const MAX_AGENTS = 200_000;

/** By then TCP has given up on whatever was still on its way on an older connection. */
const REMEMBERED_MS = 20 * 60_000;

/**
 * Agents' connections to the master. An agent that registers on one has given up all older ones, and what is
 * left on them would undo its inventory.
 */
export class Uplinks {
  /** By pid, the id of the newest connection on which the agent has registered. It outlives the connection for a while. */
  private readonly registeredOn = new Map<string, number>();
  /** By pid, the open connections on which the agent has spoken. */
  private readonly open = new Map<string, Set<Connection>>();
  /** By pid, since when the agent has had none. Oldest first. */
  private readonly absentSinceMs = new Map<string, number>();
  private readonly superseded = new WeakSet<Connection>();
  /** A registration that waits for its authentication can outlast its connection. */
  private readonly ended = new WeakSet<Connection>();

  /** Closes the connection if the agent has given it up. Whose it is may only show from a late first message. */
  cutOffIfOld(pid: string, connection: Connection): boolean {
    if (connection.id >= (this.registeredOn.get(pid) ?? 0)) return false;
    // A proxy's connection also carries other peers.
    if ([...connection.senders].some((sender) => addressOf(sender) !== addressOf(pid))) return false;
    this.superseded.add(connection);
    connection.close();
    return true;
  }

  /** For each message that is taken to be the agent's. */
  heard({ from, connection }: Message, isRegistration: boolean): void {
    const open = this.open.get(from) ?? new Set<Connection>();
    if (!this.ended.has(connection)) this.open.set(from, open.add(connection));
    if (open.size > 0) this.absentSinceMs.delete(from);
    if (!isRegistration || connection.id <= (this.registeredOn.get(from) ?? 0)) return;
    setNewest(this.registeredOn, from, connection.id, MAX_AGENTS);
    for (const each of open) this.cutOffIfOld(from, each);
  }

  /** Returns whether that is news: the registration that cut a connection off has made up for it. */
  closed(connection: Connection, nowMs: number): boolean {
    this.ended.add(connection);
    for (const pid of connection.senders) {
      const open = this.open.get(pid);
      if (!open?.delete(connection) || open.size > 0) continue;
      this.open.delete(pid);
      setNewest(this.absentSinceMs, pid, nowMs, MAX_AGENTS);
    }
    for (const [pid, sinceMs] of this.absentSinceMs) {
      if (nowMs - sinceMs < REMEMBERED_MS) break;
      this.absentSinceMs.delete(pid);
      this.registeredOn.delete(pid);
    }
    return !this.superseded.has(connection);
  }
}
