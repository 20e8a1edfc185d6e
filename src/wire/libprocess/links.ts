/** The sending half of libprocess: one pipelined connection to each peer. */
import { describe } from "../codec/field-error.js";
import { WireError } from "../errors.js";
import { CONNECT_TIMEOUT_MS } from "../tls/dial.js";
import type { Tls } from "../tls/tls.js";
import { Link, type LinkLimits } from "./link.js";
import { actorOf, addressOf, isPid, parsePid } from "./pid.js";

export const LINK_LIMITS: LinkLimits = {
  connectTimeoutMs: CONNECT_TIMEOUT_MS,
  /** Twice the largest message. A peer this far behind has stopped reading, and its link breaks. */
  maxQueuedBytes: 128 * 1024 * 1024,
  /** How long a link that is being closed may take to deliver its last messages. */
  lingerMs: 1_000,
};

const MESSAGE_NAME = /^[\w.]+$/;

export interface LinksOptions {
  /**
   * Called once for each connection that broke or never opened, and never from inside another method.
   * Anything sent to the address before the call may be lost. Nothing is resent.
   */
  onBroken(address: string, reason: string, failedHandshake: boolean): void;
  /** The peer has fallen behind with reading, or has caught up again. */
  onPace?(address: string, isBehind: boolean): void;
  readonly tls?: Tls;
  /** The host name that an `ip:port` was resolved from, for checking its certificate. */
  nameOf?(address: string): string | undefined;
  readonly limits?: Partial<LinkLimits>;
}

export class Links {
  private readonly open = new Map<string, Link>();
  private readonly lingering = new Map<string, Link>();
  private readonly limits: LinkLimits;
  private isClosed = false;
  /** Messages come in runs, to one peer and of one kind, and the parts of their heads are made once for a run. */
  private last: Partial<ReturnType<typeof checkedSender>> = {};
  private lastTarget: ReturnType<typeof targetOf> | undefined;

  constructor(private readonly options: LinksOptions) {
    this.limits = { ...LINK_LIMITS, ...options.limits };
  }

  /** Messages to one address arrive in order. A malformed `toPid` is a peer that cannot be reached. */
  send(fromPid: string, toPid: string, name: string, body: Uint8Array): void {
    if (fromPid !== this.last.fromPid || name !== this.last.name) this.last = checkedSender(fromPid, name);
    if (toPid !== this.lastTarget?.pid) this.lastTarget = targetOf(toPid);
    const { address, start, end } = this.lastTarget;
    const link = this.linkTo(address, toPid);
    if (start) link?.write(`${start}${this.last.middle}${end}${body.length}\r\n\r\n`, body);
  }

  /** Connects without sending, so that `onBroken` tells when the peer goes. */
  link(toPid: string): void {
    this.linkTo(addressOf(toPid), toPid);
  }

  /** Closes a link without `onBroken`. What was sent on it gets a short time to arrive. */
  drop(address: string): void {
    const link = this.open.get(address);
    if (!link) return;
    this.open.delete(address);
    this.lingering.set(address, link);
    link.finish();
  }

  /** Drops every link and ignores later sends. Resolves when no socket is left. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const address of this.open.keys()) this.drop(address);
    await Promise.all(Array.from(this.lingering.values(), (link) => link.closed));
  }

  private linkTo(address: string, pid: string): Link | undefined {
    if (this.isClosed) return undefined;
    return this.open.get(address) ?? this.connect(address, pid);
  }

  private connect(address: string, pid: string): Link {
    // Messages stuck on a dropped link must not turn up after those of its successor.
    this.lingering.get(address)?.abort("a new link replaced it");
    const peer = parsePid(pid);
    const name = this.options.nameOf?.(address);
    const target = peer && { host: peer.host, port: peer.port, name };
    const link = new Link(target, this.limits, this.options.tls);
    link.onPace = (isBehind) => this.options.onPace?.(address, isBehind);
    this.open.set(address, link);
    // A broken link stays listed until it is reported, so no message gets past a gap that nobody knows of.
    void link.closed.then((reason) => {
      if (this.lingering.get(address) === link) this.lingering.delete(address);
      if (this.open.get(address) !== link) return;
      this.open.delete(address);
      this.options.onBroken(address, reason, link.failedHandshake);
    });
    return link;
  }
}

function checkedSender(fromPid: string, name: string) {
  if (!isPid(fromPid) || !MESSAGE_NAME.test(name))
    throw new WireError(`Cannot send ${describe(name)} from ${describe(fromPid)}: one of them is malformed.`);
  const middle = `${name} HTTP/1.1\r\nUser-Agent: libprocess/${fromPid}\r\nLibprocess-From: ${fromPid}\r\n`;
  return { fromPid, name, middle };
}

/** A malformed pid has no `start`. */
function targetOf(pid: string) {
  const address = addressOf(pid);
  const start = isPid(pid) ? `POST /${actorOf(pid)}/` : undefined;
  return { pid, address, start, end: `Connection: Keep-Alive\r\nHost: ${address}\r\nContent-Length: ` };
}
