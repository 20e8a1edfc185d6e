/** A pid is only a header. This records where each peer's messages really come from. */
import type { Clock } from "../../system/clock.js";
import { addressOf, parsePid } from "../../wire/libprocess/pid.js";
import type { Connection } from "../../wire/server.js";
import { setNewest } from "./bounded.js";

/** Well above the largest clusters. The peer that is forgotten registers or authenticates again. */
const MAX_PEERS = 200_000;
/** A process has one agent, or a few drivers, each with a new pid every time it is started. */
const MAX_PIDS_PER_PEER = 1000;

/** One process. All its actors share its `ip:port`, and the master's link to that. */
interface Binding {
  /** The IP address that its messages come from. Behind NAT it is not the one in its pid. */
  readonly source: string;
  /** The one on which it authenticated or registered. The Go driver authenticates on another process's. */
  readonly connection: Connection | undefined;
  /** By pid. */
  readonly principals: Map<string, string>;
  /** Whether the process may since have been replaced by another. */
  hasBrokenLink: boolean;
}

export class Bindings {
  /** By address. They are apart so that no number of registrations can push an authenticated peer out. */
  private readonly authenticated = new Map<string, Binding>();
  private readonly anonymous = new Map<string, Binding>();
  private readonly closed = new WeakSet<Connection>();
  private readonly lastHeardMs = new WeakMap<Connection, number>();

  constructor(private readonly clock: Clock) {}

  principalOf(pid: string): string | undefined {
    return this.authenticated.get(addressOf(pid))?.principals.get(pid);
  }

  /** Whether this pid has authenticated, and did so from the address of this connection. */
  isProven(pid: string, connection: Connection): boolean {
    const proven = this.authenticated.get(addressOf(pid));
    return proven?.source === connection.remoteAddress && proven.principals.has(pid);
  }

  /** Whether a message on this connection can be from the pid that it names. */
  isGenuine(pid: string, connection: Connection, role: "agent" | "driver"): boolean {
    const address = addressOf(pid);
    const proven = this.authenticated.get(address);
    if (proven) {
      if (proven.source !== connection.remoteAddress) return false;
      // Tasks share their agent's address, so it is held to its connection. Drivers may use a pool of them.
      if (role === "driver" || proven.connection === connection) return true;
      // The core asks an agent whose connection closed to register again, which binds the next one.
      return proven.connection !== undefined && !this.isOpen(proven);
    }
    const source = this.anonymous.get(address)?.source ?? connection.remoteAddress;
    return source === connection.remoteAddress || hostOf(pid) === connection.remoteAddress;
  }

  heardOn(connection: Connection): void {
    this.lastHeardMs.set(connection, this.clock.nowMs());
  }

  /** Whether this connection may have replaced the pid's own, whose end the master has not seen. */
  mayHaveMoved(pid: string, connection: Connection, silenceMs: number): boolean {
    const own = this.authenticated.get(addressOf(pid))?.connection;
    if (own?.remoteAddress !== connection.remoteAddress || own.id > connection.id) return false;
    return this.clock.nowMs() - (this.lastHeardMs.get(own) ?? this.clock.nowMs()) >= silenceMs;
  }

  /** Records a proof that `prover` gave for `pid`, unless that would displace another process. */
  authenticate(pid: string, principal: string, prover: string, connection: Connection): boolean {
    const address = addressOf(pid);
    const isOwnProof = addressOf(prover) === address;
    const before = this.authenticated.get(address);
    if (!isOwnProof && before?.connection) return false;
    const source = connection.remoteAddress;
    const principals = before?.source === source ? before.principals : new Map<string, string>();
    setNewest(principals, pid, principal, MAX_PIDS_PER_PEER);
    const binding = { source, connection: isOwnProof ? connection : undefined, principals };
    setNewest(this.authenticated, address, { ...binding, hasBrokenLink: false }, MAX_PEERS);
    this.anonymous.delete(address);
    this.heardOn(connection);
    return true;
  }

  /** Records a genuine registration or subscription. */
  register(pid: string, connection: Connection): void {
    const address = addressOf(pid);
    if (this.authenticated.has(address)) return;
    const binding = {
      source: connection.remoteAddress,
      connection,
      principals: new Map(),
      hasBrokenLink: false,
    };
    setNewest(this.anonymous, address, binding, MAX_PEERS);
  }

  connectionClosed(connection: Connection): void {
    this.closed.add(connection);
    for (const pid of connection.senders) {
      const address = addressOf(pid);
      const binding = this.at(address);
      if (binding?.connection !== connection) continue;
      // NAT may give the next connection another address, and an anonymous peer could not prove that it is its own.
      const mayMove = this.anonymous.has(address) && binding.source !== hostOf(pid);
      if (binding.hasBrokenLink || mayMove) this.forget(address);
    }
  }

  /** A process whose own connection is still open has not gone. */
  linkBroken(address: string): void {
    const binding = this.at(address);
    if (binding && this.isOpen(binding)) binding.hasBrokenLink = true;
    else this.forget(address);
  }

  private at(address: string): Binding | undefined {
    return this.authenticated.get(address) ?? this.anonymous.get(address);
  }

  private isOpen({ connection }: Binding): boolean {
    return connection !== undefined && !this.closed.has(connection);
  }

  private forget(address: string): void {
    this.authenticated.delete(address);
    this.anonymous.delete(address);
  }
}

export function hostOf(pid: string): string | undefined {
  return parsePid(pid)?.host;
}
