import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../system/errors.js";
import type { ZooKeeperAddress } from "./address.js";
import { Connection, Endpoint } from "./connection.js";
import { bool, int, type JuteReader, long, sized } from "./jute.js";
import {
  type Access,
  CONNECTION_LOST,
  check,
  create,
  getData,
  getStat,
  multi,
  type Request,
  tolerate,
  ZooKeeperError,
} from "./requests.js";

/** Shares of the session's timeout. */
const HEARTBEAT_SHARE = 1 / 10;
/** After this much silence another server is tried, while there is still time for one to keep the lease. */
const SILENCE_SHARE = 1 / 3;
/**
 * A follower answers a heartbeat at once, but renews the session only when its leader next pings it, and never if it
 * fails first. Those pings are half a tick apart, and a timeout is at least two ticks. A little more, as one may be late.
 */
const RELAY_SHARE = 0.27;
/** The rest is the margin for clocks that run at different rates. */
const LEASE_SHARE = 0.9;

/** Between rounds of all the servers. */
const RETRY_PAUSE_MS = 200;
/** How long closing waits for ZooKeeper to confirm. Without that, the session's nodes go when it expires. */
const CLOSE_TIMEOUT_MS = 1000;

const WATCH_XID = -1;
const AUTH_XID = -4;
const MAX_XID = 0x7fffffff;
const bare = (type: number): Request<undefined> => ({
  type,
  path: "/",
  body: Buffer.alloc(0),
  read: () => undefined,
});
const PING = bare(11);
const CLOSE = bare(-11);

/** The session is over, and its nodes are gone or will be. */
export class SessionEndedError extends Error {}

export interface SessionOptions {
  readonly address: ZooKeeperAddress;
  /** What to ask for. The servers have their own limits. */
  readonly timeoutMs: number;
  /** Whether `whenLeased` is needed. Each heartbeat is then a write, so only masters ask for it. */
  readonly leased?: boolean;
  /** To take over a session of a process that is dead. */
  readonly resumes?: SessionKey;
}

/** Whoever has it can take the session over. Both parts are in hex. */
export interface SessionKey {
  readonly id: string;
  readonly password: string;
}

interface Pending {
  readonly request: Request<unknown>;
  readonly repeatable: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * One ZooKeeper session. It moves between servers by itself, and ends when ZooKeeper expires it or when it has had
 * no answer for its timeout. The published clients leave out the second, without which a leader cannot know when
 * to stop.
 */
export class Session {
  private readonly ending = new AbortController();
  private readonly events = new EventEmitter().setMaxListeners(0);
  /** In the order of their answers. Callers wait for theirs, and unanswered heartbeats end the session. */
  private readonly pending: Pending[] = [];
  private connection: Connection | undefined;
  private isConnected = false;
  private heartbeatTimer: NodeJS.Timeout | undefined;
  private heartbeatSentMs = performance.now();
  private timeoutMs: number;
  /** Since when the server has owed an answer and said nothing. */
  private silentSinceMs = 0;
  /** When the newest heartbeat was sent that has been answered. */
  private provenMs = performance.now();
  /** When the newest request was sent that is known to have renewed the session. ZooKeeper's own timer began later. */
  private renewedMs = Number.NEGATIVE_INFINITY;
  /** Requests that this connection's server has answered, and when it will have passed each on. Oldest first. */
  private relaying: { readonly sentMs: number; readonly relayedMs: number }[] = [];
  private lastFailure = "no server answered";
  private xid = 0;
  private zxid = 0n;
  private id = 0n;
  private password: Buffer = Buffer.alloc(16);

  /** Requests can be made at once. They wait for a connection. */
  constructor(private readonly options: SessionOptions) {
    this.timeoutMs = options.timeoutMs;
    if (options.resumes) {
      this.id = BigInt.asIntN(64, BigInt(`0x${options.resumes.id}`));
      this.password = Buffer.from(options.resumes.password, "hex");
    }
    this.scheduleBeat();
    void this.stayConnected();
  }

  /** Known once a request has been answered. */
  get key(): SessionKey {
    return { id: BigInt.asUintN(64, this.id).toString(16), password: this.password.toString("hex") };
  }

  /** Aborted with a `SessionEndedError`, or with a `ZooKeeperError` if the credentials are refused. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  /**
   * A request whose connection breaks is sent again, so it may take effect twice.
   * @param repeatable If false it fails instead, and may or may not have taken effect.
   */
  send<Result>(request: Request<Result>, repeatable = true): Promise<Result> {
    if (this.ended.aborted) return Promise.reject(this.ended.reason);
    return new Promise((resolve, reject) => {
      if (this.isConnected && this.pending.length === 0) this.silentSinceMs = performance.now();
      this.pending.push({ request, repeatable, resolve, reject });
      if (this.isConnected) this.write(request);
    });
  }

  /** A round trip through the quorum. Reads after it see every write that was done before it. */
  async barrier(): Promise<void> {
    const sentMs = performance.now();
    // It goes through the quorum even if it is refused.
    await this.send(multi([check("/")])).catch((error: unknown) => {
      if (!(error instanceof ZooKeeperError && error.problem === "permission denied")) throw error;
    });
    // The server was still in touch with its leader at `sentMs`, so it has passed on all that was due by then.
    while (this.relaying[0] && this.relaying[0].relayedMs <= sentMs) {
      this.renewedMs = Math.max(this.renewedMs, this.relaying[0].sentMs);
      this.relaying.shift();
    }
    this.relaying.push({ sentMs, relayedMs: performance.now() + this.timeoutMs * RELAY_SHARE });
    this.prove(sentMs);
  }

  /** Whether an ephemeral node exists and is this session's. */
  async owns(path: string): Promise<boolean> {
    const stat = await this.send(getStat(path)).catch(tolerate("no such node"));
    return stat?.sessionId === this.id;
  }

  /** Resolves at a moment when ZooKeeper cannot have expired the session, nor will for a while. */
  async whenLeased(): Promise<void> {
    for (;;) {
      this.ended.throwIfAborted();
      if (performance.now() - this.renewedMs < this.timeoutMs * LEASE_SHARE) return;
      await this.next("proven");
    }
  }

  /**
   * For long work that keeps the event loop from turning: sends a heartbeat if one is due. A write to an idle socket
   * leaves at once. So a process keeps its session while it gets on with its work, and loses it if it is stuck.
   */
  keepAlive(): void {
    if (performance.now() - this.heartbeatSentMs > this.timeoutMs * HEARTBEAT_SHARE) this.sendHeartbeat();
  }

  /** Resolves when a watch fires or may have been lost, or the session ends. Call it before setting the watch. */
  nextChange(): Promise<void> {
    return this.next("change");
  }

  /** Ends the session, and has ZooKeeper delete its nodes now. */
  async close(): Promise<void> {
    if (this.isConnected && !this.ended.aborted) {
      const timeout = sleep(CLOSE_TIMEOUT_MS, undefined, { signal: this.ended });
      await Promise.race([this.send(CLOSE, false), timeout]).catch(() => {});
    }
    this.end(new SessionEndedError("the session was closed"));
  }

  private async next(event: "proven" | "change"): Promise<void> {
    if (!this.ended.aborted) await once(this.events, event);
  }

  private prove(sentMs: number): void {
    this.provenMs = Math.max(this.provenMs, sentMs);
    this.events.emit("proven");
  }

  /** @param nowMs Every answer that had arrived by then has been read. */
  private beat(nowMs: number): void {
    if (nowMs - this.provenMs > this.timeoutMs) {
      this.end(
        new SessionEndedError(
          `ZooKeeper has not answered for ${this.timeoutMs / 1000} s (${this.lastFailure})`,
        ),
      );
      return;
    }
    const isAnswerOwed = !this.isConnected || this.pending.length > 0;
    if (isAnswerOwed && nowMs - this.silentSinceMs > this.timeoutMs * SILENCE_SHARE)
      this.connection?.close("the server is silent");
    else this.sendHeartbeat();
    this.scheduleBeat();
  }

  private scheduleBeat(): void {
    clearTimeout(this.heartbeatTimer);
    // After the timers comes the reading of sockets, so an answer that waited out a busy spell still counts.
    this.heartbeatTimer = setTimeout(() => {
      const dueMs = performance.now();
      setImmediate(() => this.ended.aborted || this.beat(dueMs));
    }, this.timeoutMs * HEARTBEAT_SHARE);
  }

  private sendHeartbeat(): void {
    if (!this.isConnected) return;
    const sentMs = performance.now();
    this.heartbeatSentMs = sentMs;
    // A server that is cut off from its quorum goes on answering pings, so they cannot hold a lease.
    const beat = this.options.leased ? this.barrier() : this.send(PING).then(() => this.prove(sentMs));
    beat.catch(() => {});
  }

  private async stayConnected(): Promise<void> {
    const { address } = this.options;
    const servers = address.servers.map(({ host, port }) => new Endpoint(host, port, address.isSecure));
    // A random first server spreads a cluster's agents over the ensemble.
    const first = Math.floor(Math.random() * servers.length);
    for (let attempt = 0; !this.ended.aborted; attempt++) {
      const server = servers[(first + attempt) % servers.length];
      if (server)
        this.lastFailure = `${server.host}:${server.port}: ${await this.connectTo(server).catch(describeError)}`;
      if (this.isConnected) this.failUnrepeatable();
      this.isConnected = false;
      if ((attempt + 1) % servers.length > 0) continue;
      await sleep(RETRY_PAUSE_MS, undefined, { signal: this.ended }).catch(() => {});
    }
  }

  /** Resolves with the reason once the connection has closed. */
  private async connectTo(server: Endpoint): Promise<string> {
    const sentMs = performance.now();
    this.silentSinceMs = sentMs;
    this.connection = new Connection(server, (packet) => {
      this.silentSinceMs = performance.now();
      if (this.isConnected) this.takeAnswer(packet);
      else this.takeWelcome(packet, sentMs);
    });
    const { zxid, id, password } = this;
    const askedMs = Math.round(this.options.timeoutMs);
    this.connection.send(int(0), long(zxid), int(askedMs), long(id), sized(password), bool(false));
    return this.connection.closed;
  }

  private takeWelcome(packet: JuteReader, sentMs: number): void {
    packet.int();
    const timeoutMs = packet.int();
    if (timeoutMs <= 0) {
      this.end(new SessionEndedError("ZooKeeper expired the session"));
      return;
    }
    const isReturning = this.id !== 0n;
    this.timeoutMs = timeoutMs;
    this.id = packet.long();
    this.password = Buffer.from(packet.buffer());
    this.isConnected = true;
    const { credentials, previousCredentials } = this.options.address;
    for (const each of [credentials, previousCredentials])
      if (each) this.connection?.send(int(AUTH_XID), int(100), int(0), sized("digest"), sized(each));
    for (const { request } of this.pending) this.write(request);
    if (isReturning) {
      // It takes a quorum to begin a session, but a server that has lost its quorum may still welcome one back.
      // Its leader renews the session before that welcome, so the next answer through the quorum is proof enough.
      this.relaying = [{ sentMs, relayedMs: sentMs }];
      this.sendHeartbeat();
      // Watches belong to a connection.
      this.events.emit("change");
    } else {
      this.renewedMs = sentMs;
      this.prove(sentMs);
      // The timeout that was granted may be far shorter than the one that was asked for.
      this.scheduleBeat();
    }
  }

  private write({ type, body }: Request<unknown>): void {
    this.xid = (this.xid % MAX_XID) + 1;
    this.connection?.send(int(this.xid), int(type), body);
  }

  private takeAnswer(packet: JuteReader): void {
    const xid = packet.int();
    const zxid = packet.long();
    const code = packet.int();
    if (zxid > this.zxid) this.zxid = zxid;
    if (xid === WATCH_XID) this.events.emit("change");
    else if (xid !== AUTH_XID) this.settleOldest(packet, code);
    else if (code !== 0) this.end(new ZooKeeperError(code, this.options.address.path));
  }

  private settleOldest(packet: JuteReader, code: number): void {
    const oldest = this.pending.shift();
    if (!oldest) throw new Error("it answered a request that was not made");
    try {
      if (code !== 0) throw new ZooKeeperError(code, oldest.request.path);
      oldest.resolve(oldest.request.read(packet));
    } catch (error) {
      const isOver = error instanceof ZooKeeperError && error.problem.startsWith("the session");
      if (isOver) this.end(new SessionEndedError(`ZooKeeper says that ${error.problem}`));
      oldest.reject(isOver ? this.ended.reason : error);
    }
  }

  private failUnrepeatable(): void {
    for (const each of this.pending.splice(0)) {
      if (each.repeatable) this.pending.push(each);
      else each.reject(new ZooKeeperError(CONNECTION_LOST, each.request.path));
    }
  }

  private end(reason: Error): void {
    if (this.ended.aborted) return;
    clearTimeout(this.heartbeatTimer);
    this.connection?.close(reason.message);
    this.ending.abort(reason);
    for (const { reject } of this.pending.splice(0)) reject(reason);
    this.events.emit("proven");
    this.events.emit("change");
  }
}

/** Creates a node and those above it, where they are missing. */
export async function ensurePath(
  session: Pick<Session, "send">,
  path: string,
  access: Access,
): Promise<void> {
  if (path === "") return;
  // Looking first, because creating needs a right to the parent even when the node exists. Only a node that exists
  // can refuse to be read.
  const looking = session.send(getData(path)).catch(tolerate("permission denied"));
  if (await looking.then(() => true, tolerate("no such node"))) return;
  await ensurePath(session, path.slice(0, path.lastIndexOf("/")), access);
  await session.send(create(path, "", access)).catch(tolerate("the node exists"));
}
