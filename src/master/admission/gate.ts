/** Decides which libprocess messages reach the core, as whose, and when. */

import { FROM_AGENT } from "../../cluster/index.js";
import type { Logger } from "../../log/logger.js";
import type { Clock } from "../../system/clock.js";
import {
  DeactivateFrameworkMessage,
  FrameworkErrorMessage,
  PingSlaveMessage,
} from "../../wire/generated/internal.js";
import { untrusted } from "../../wire/networks.js";
import type { Connection, Envelope, Message, Screening } from "../../wire/server.js";
import { type Encoded, encoded } from "../driver-events.js";
import type { Reading } from "../inbound.js";
import type { WrongSecrets } from "../security/wrong-secrets.js";
import { Authenticator, HANDSHAKE } from "./authenticator.js";
import { Bindings, hostOf } from "./bindings.js";
import type { AdmissionConfig } from "./flags.js";
import { Reminders } from "./reminders.js";
import { Throttle } from "./throttle.js";

export interface GateOptions {
  readonly config: AdmissionConfig & { agentPingTimeoutMs: number; maxAgentPingTimeouts: number };
  readonly clock: Clock;
  readonly log: Logger;
  readonly wrongSecrets: WrongSecrets;
  /** The framework whose driver is at this pid. */
  frameworkAt(pid: string): { readonly principal?: string } | undefined;
  /** `fromActor` is unset for the master itself. */
  write(fromActor: string | undefined, to: string, message: Encoded): void;
  deliver(message: Message, reading: Reading): void;
}

const NOT_AUTHENTICATED =
  "This scheduler is not authenticated. Give its driver a credential. If it has one, the master has " +
  "restarted or lost its link: start a new driver with the same framework id";

const FROM_AGENTS = new Set(Object.values(FROM_AGENT).map(({ name }) => name));

/** A live connection carries a pong for each ping, so a task cannot have its agent made to start over. */
const SILENT_PINGS = 1.5;

export class Gate {
  readonly authenticator: Authenticator;
  private readonly bindings: Bindings;
  private readonly reminders: Reminders;
  private readonly throttle: Throttle;
  /** The pids that a connection has really spoken for. */
  private readonly admitted = new WeakMap<Connection, Set<string>>();

  constructor(private readonly options: GateOptions) {
    const { config, clock, write } = options;
    this.bindings = new Bindings(clock);
    this.authenticator = new Authenticator({ ...options, bindings: this.bindings });
    this.throttle = new Throttle(config, clock);
    this.reminders = new Reminders(clock, config.agentPingTimeoutMs * config.maxAgentPingTimeouts, (pid) =>
      write(undefined, pid, encoded(PingSlaveMessage, { connected: false })),
    );
  }

  /** For a connection that is not trusted. It is asked before the message's body is read. */
  screen(envelope: Envelope): Screening {
    const { from, name, connection } = envelope;
    if (this.bindings.isProven(from, connection)) return "proven";
    if (this.options.config.credentials && HANDSHAKE.has(name)) return "handshake";
    return { refusal: this.turnAway(envelope) };
  }

  admit(message: Message, reading: Reading): void {
    const { config, log } = this.options;
    const { from, name, connection } = message;
    const role = reading.type === "agentMessage" ? "agent" : "driver";
    if (isRegistration(reading) && this.authenticator.hold(message, () => this.admit(message, reading)))
      return;
    if (!this.bindings.isGenuine(from, connection, role)) {
      log.warn({ from, name, source: connection.remoteAddress }, "Ignored a message in another peer's name");
      // A stock agent that hears pings never starts over by itself.
      const silenceMs = SILENT_PINGS * config.agentPingTimeoutMs;
      if (role === "agent" && this.bindings.mayHaveMoved(from, connection, silenceMs))
        this.reminders.remind(from, false);
      return;
    }
    this.bindings.heardOn(connection);
    const principal = this.bindings.principalOf(from);
    const mustAuthenticate = role === "agent" ? config.authenticateAgents : config.authenticateFrameworks;
    if ((mustAuthenticate || !connection.isTrusted) && principal === undefined) {
      this.turnAway(message);
      return;
    }
    if (isRegistration(reading)) {
      this.bindings.register(from, connection);
      this.reminders.forget(from);
    }
    if (!this.admitted.get(connection)?.add(from)) this.admitted.set(connection, new Set([from]));
    if (role === "agent") this.options.deliver(message, signed(reading, principal));
    else this.passWhenDue(message, signed(reading, principal));
  }

  /** Returns the pids whose connection it really was. */
  connectionClosed(connection: Connection): Iterable<string> {
    this.bindings.connectionClosed(connection);
    return this.admitted.get(connection) ?? [];
  }

  /** Calls `report` once what that peer sent earlier has been delivered. */
  linkBroken(address: string, report: () => void): void {
    this.bindings.linkBroken(address);
    this.throttle.afterMessagesFrom(address, report);
  }

  mayPing(pid: string): boolean {
    return !this.reminders.isSilentTo(pid);
  }

  close(): void {
    this.authenticator.close();
    this.throttle.close();
  }

  /** Logs why a peer that has not authenticated is refused, and gives that reason. */
  private turnAway({ from, name, connection }: Envelope): string {
    const { config, log } = this.options;
    const { remoteAddress: source, isTrusted } = connection;
    const role = FROM_AGENTS.has(name) ? "agent" : "driver";
    const isRequired = role === "agent" ? config.authenticateAgents : config.authenticateFrameworks;
    const isRegistering = name === FROM_AGENT.register.name || name === FROM_AGENT.reregister.name;
    const reason = isTrusted
      ? "it has not authenticated"
      : `${untrusted(source, "master")}, and has not authenticated`;
    // After a restart, every agent answers a ping before it authenticates again.
    const level = role === "agent" && isRequired && !isRegistering ? "debug" : "warn";
    log[level]({ source, sender: from, name }, `Refused a message: ${reason}`);

    // No peer reads a response, so it is told in a message. A stranger must not aim one at somebody else.
    const isOwnPid = isTrusted || hostOf(from) === source;
    if (!this.bindings.isGenuine(from, connection, role)) return reason;
    if (role === "driver" && isOwnPid)
      this.abortDriver(from, name, isTrusted || isRequired ? NOT_AUTHENTICATED : `Refused: ${reason}`);
    // An agent behind NAT needs its reminder too, and at worst that makes the real one authenticate.
    if (role === "agent" && config.credentials && (isOwnPid || isRequired))
      this.reminders.remind(from, isRegistering);
    return reason;
  }

  private passWhenDue(message: Message, reading: Reading): void {
    const { config, frameworkAt, deliver, log } = this.options;
    const { from, name, body } = message;
    const framework = config.rateLimits && frameworkAt(from);
    const capacity = this.throttle.pass(from, framework, body.length, () => deliver(message, reading));
    if (capacity === undefined) return;
    log.warn(
      { from, name, principal: framework?.principal, capacity },
      "Dropped a message: see --rate_limits",
    );
    this.abortDriver(from, name, `The master dropped a ${name}: its capacity(${capacity}) is exceeded`);
  }

  private abortDriver(pid: string, cause: string, message: string): void {
    // That is how a driver answers an error.
    if (cause === DeactivateFrameworkMessage.name) return;
    this.options.write(undefined, pid, encoded(FrameworkErrorMessage, { message }));
  }
}

export function isRegistration(reading: Reading): boolean {
  if (reading.type === "schedulerCall") return reading.call.type === "SUBSCRIBE";
  const name = reading.type === "agentMessage" && reading.message.name;
  return name === "register" || name === "reregister";
}

function signed(reading: Reading, principal: string | undefined): Reading {
  if (principal === undefined) return reading;
  if (reading.type === "agentMessage") return { ...reading, principal };
  return reading.type === "schedulerCall" ? { ...reading, from: { ...reading.from, principal } } : reading;
}
