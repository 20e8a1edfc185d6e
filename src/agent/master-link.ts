import type { MasterSlaveConnection } from "../wire/generated/internal.js";
import { Links } from "../wire/libprocess/links.js";
import { addressOf, parsePid } from "../wire/libprocess/pid.js";
import { encode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";
import { Authenticatee } from "./authenticatee.js";
import type { AgentContext } from "./context.js";
import type { KnownMaster, MasterDetector } from "./master-detection.js";

/** Mesos's values. A master gives its own ping timeout when it accepts the agent. */
const DEFAULT_PING_TIMEOUT_MS = 75_000;
const MAX_BACKOFF_MS = 60_000;

/** So that a back-off factor of zero, or a tiny ping timeout, cannot make the agent spin. */
const MIN_RETRY_MS = 100;

/** How many registrations may go unanswered before the log says so. By default they take about 15 s. */
const PATIENT_ATTEMPTS = 5;

/** Keeps a master's absurd ping timeout within what `setTimeout` can wait. */
const MAX_PING_TIMEOUT_MS = 14 * 86_400_000;

export interface MasterLinkOptions extends AgentContext {
  readonly detectMaster: MasterDetector;
  /** Sends one registration or re-registration. */
  register(): void;
  onCredentialRefused(): void;
}

/** The agent's standing with its master: when to register, whom to listen to, and the way out for messages. */
export class MasterLink {
  private state: "idle" | "registering" | "registered" = "idle";
  readonly authenticatee: Authenticatee;
  private readonly links: Links;
  private readonly closing = new AbortController();
  private readonly detection: Promise<void>;
  /** Undefined while no master leads. */
  current: KnownMaster | undefined;
  /** Where the master writes from. Behind NAT, or with several interfaces, that is not where it listens. */
  private masterSource: string | undefined;
  private newestConnectionId = 0;
  private pingTimeoutMs = DEFAULT_PING_TIMEOUT_MS;
  private pingTimer: NodeJS.Timeout | undefined;
  private attemptTimer: NodeJS.Timeout | undefined;
  private attemptAtMs = Number.POSITIVE_INFINITY;
  private backoffMs = 0;
  private lastComplaint: string | undefined;
  private wasAccepted = false;
  private unansweredAttempts = 0;

  constructor(private readonly options: MasterLinkOptions) {
    const { ownPid, config } = options;
    this.links = new Links({
      tls: config.tls,
      nameOf: () => this.current?.hostname,
      onBroken: (address, reason) => {
        if (address === this.masterAddress) this.onBroken(reason);
      },
    });
    this.authenticatee = new Authenticatee({
      masterPid: () => this.current?.pid,
      ownPid,
      config,
      send: (...message) => this.links.send(...message),
      onMasterSource: (source) => this.onMasterSource(source),
      onAuthenticated: () => {
        if (this.state === "registering") options.register();
      },
      onRefused: () => {
        // A slip in the master's --credentials must not end every agent, and with them their tasks.
        if (this.wasAccepted) this.complain("The master now refuses --credential; still trying");
        else options.onCredentialRefused();
      },
      onError: (reason) => this.complain(`Cannot authenticate with the master: ${reason}`),
    });
    this.detection = options.detectMaster((master) => this.follow(master), this.closing.signal);
  }

  private get masterAddress(): string | undefined {
    return this.current && addressOf(this.current.pid);
  }

  get isRegistered(): boolean {
    return this.state === "registered";
  }

  start(): void {
    this.state = "registering";
    this.awaitPing();
    this.restartBackoff();
  }

  /** Ends registration and the ping timeout. Messages can still be sent. */
  stop(): void {
    this.state = "idle";
    clearTimeout(this.pingTimer);
    this.cancelAttempt();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.links.close(), this.detection]);
  }

  /** Messages leave in order, each once the checkpoints behind it are durable. */
  send<T>(type: MessageType<T>, message: NoInfer<T>, toPid = this.current?.pid): void {
    // The next leader learns all that matters from the inventory and from repeated updates.
    if (toPid === undefined) return;
    const body = encode(type, message);
    this.options.store.afterWrites((isDurable) => {
      if (isDurable) this.links.send(this.options.ownPid, toPid, type.name, body);
    });
  }

  /** Whether to act on a message. Only pings may come from the master's other actors. */
  admits({ from, connection }: Message, isPing: boolean): boolean {
    const masterPid = this.current?.pid;
    if (isPing ? addressOf(from) !== this.masterAddress : from !== masterPid) {
      this.complain(
        `Ignoring messages from ${from}: the master is ${masterPid ?? "not known yet"} (see --master)`,
      );
      return false;
    }
    if (!this.isMasterSource(connection.remoteAddress)) {
      this.complain(`Ignoring messages in the master's name from ${connection.remoteAddress}`);
      this.authenticatee.findMasterSource();
      return false;
    }
    if (connection.id < this.newestConnectionId) {
      // It may be a launch that a shutdown has overtaken. The inventory tells the master that it was lost.
      this.reconnect("a message came late on an old connection");
      return false;
    }
    this.newestConnectionId = connection.id;
    return true;
  }

  isMasterSource(source: string): boolean {
    return source === this.masterSource || source === parsePid(this.current?.pid ?? "")?.host;
  }

  /** A message has come from another address. If it is in the master's name, the master may write from there. */
  checkSource(from: string): void {
    if (addressOf(from) === this.masterAddress) this.authenticatee.findMasterSource();
  }

  /** The master has accepted a registration. Returns false if the agent no longer wants that. */
  accepted(connection: MasterSlaveConnection | undefined): boolean {
    if (this.state === "idle") return false;
    const timeoutMs = (connection?.total_ping_timeout_seconds ?? 0) * 1000 || DEFAULT_PING_TIMEOUT_MS;
    this.pingTimeoutMs = Math.min(Math.max(timeoutMs, MIN_RETRY_MS), MAX_PING_TIMEOUT_MS);
    this.state = "registered";
    this.wasAccepted = true;
    this.unansweredAttempts = 0;
    this.lastComplaint = undefined;
    this.cancelAttempt();
    this.awaitPing();
    return true;
  }

  pinged(isConnected: boolean): void {
    if (this.state === "idle") return;
    this.awaitPing();
    if (!isConnected) this.reconnect("the master asked for it");
  }

  /** Registers again, which gives the master a fresh inventory. */
  reconnect(reason: string): void {
    if (this.state === "idle") return;
    if (this.state === "registered") this.options.log.info(`Registering again: ${reason}`);
    this.state = "registering";
    this.restartBackoff();
  }

  private follow(master: KnownMaster | undefined): void {
    this.dropLink();
    this.current = master;
    this.masterSource = undefined;
    this.unansweredAttempts = 0;
    this.options.log.info(master ? `The master is ${master.pid}` : "No master leads");
    this.reconnect("the leader has changed");
  }

  private dropLink(): void {
    if (this.masterAddress !== undefined) this.links.drop(this.masterAddress);
    this.authenticatee.linkBroken();
  }

  private onMasterSource(source: string): void {
    if (this.isMasterSource(source)) return;
    this.masterSource = source;
    this.options.log.info(`The master writes from ${source}`);
    this.reconnect("messages from the master's new address were ignored");
  }

  private onBroken(reason: string): void {
    this.authenticatee.linkBroken();
    if (this.state === "registered") this.reconnect(`the link to the master broke (${reason})`);
    else if (this.state === "registering") {
      this.complain(`Cannot reach the master at ${this.masterAddress} (${reason}); still trying`);
    }
  }

  private awaitPing(): void {
    clearTimeout(this.pingTimer);
    this.pingTimer = setTimeout(() => {
      // The connection may be dead without the kernel knowing.
      this.dropLink();
      this.reconnect(`no ping for ${this.pingTimeoutMs / 1000} s`);
      this.awaitPing();
    }, this.pingTimeoutMs);
  }

  /** Random waits keep a cluster's agents from all arriving at once. */
  private restartBackoff(): void {
    this.backoffMs = Math.min(this.options.config.registrationBackoffMs, MAX_BACKOFF_MS);
    this.attemptWithin(Math.random() * this.backoffMs);
  }

  private attemptWithin(delayMs: number): void {
    const attemptAtMs = performance.now() + delayMs;
    if (attemptAtMs >= this.attemptAtMs) return;
    this.cancelAttempt();
    this.attemptAtMs = attemptAtMs;
    this.attemptTimer = setTimeout(() => {
      this.cancelAttempt();
      // A master's refusal is in a response, which no link reads. Any other complaint has said more than this.
      if (++this.unansweredAttempts > PATIENT_ATTEMPTS && this.current && this.lastComplaint === undefined)
        this.complain(
          "The master does not accept this agent. Is it in the master's --trusted_networks? See its log",
        );
      // Every time, since the master may have restarted or lost its link meanwhile.
      if (this.options.config.credential) this.authenticatee.authenticate();
      else this.options.register();
      this.backoffMs = Math.min(Math.max(this.backoffMs * 2, MIN_RETRY_MS), MAX_BACKOFF_MS);
      this.attemptWithin(Math.max(Math.random() * this.backoffMs, MIN_RETRY_MS));
    }, delayMs);
  }

  private cancelAttempt(): void {
    clearTimeout(this.attemptTimer);
    this.attemptAtMs = Number.POSITIVE_INFINITY;
  }

  private complain(complaint: string): void {
    if (complaint !== this.lastComplaint) this.options.log.warn(complaint);
    this.lastComplaint = complaint;
  }
}
