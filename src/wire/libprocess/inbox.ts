/** The receiving half of libprocess: the messages of one connection, in the order they arrived. */

import type { IncomingMessage, ServerResponse } from "node:http";
import { describe } from "../codec/field-error.js";
import type { Seat } from "../crowd.js";
import { TooLargeError, WireError } from "../errors.js";
import { formatAnswer, MESSAGE_ACCEPTED } from "../fast-lane/answer.js";
import { collectBody, lastHeader } from "../request.js";
import { parsePid } from "./pid.js";

export interface Connection {
  /** Larger for a connection that was accepted later. */
  readonly id: number;
  /** The peer's IP address. */
  readonly remoteAddress: string;
  /** Whether it is served without authenticating. That is settled once, when it is accepted. */
  readonly isTrusted: boolean;
  /** The pids whose messages were delivered from this connection. */
  readonly senders: ReadonlySet<string>;
  /** Closes it. Whatever has not been delivered yet never will be. */
  close(): void;
}

/** What is known of a message before its body is read. */
export interface Envelope {
  /** A well-formed pid, as the sender gave it. */
  readonly from: string;
  readonly actor: string;
  readonly name: string;
  readonly connection: Connection;
}

export interface Message extends Envelope {
  readonly body: Uint8Array;
}

/** A sender that is not trusted has proved who it is, or is taking a step to prove it, or is refused. */
export type Screening = "proven" | "handshake" | { readonly refusal: string };

/** Anyone may send a step of a handshake, which is a few hundred bytes. */
const MAX_HANDSHAKE_BYTES = 16 * 1024;

export interface InboxLimits {
  readonly maxMessageBytes: number;
  readonly maxSendersPerConnection: number;
}

export interface InboxHandlers {
  /** Refuse a message whose sender's pid does not name the address that it came from. */
  readonly requiresAddressMatch?: boolean;
  /** Judges each message on a connection that is not trusted. Without it, all of them are refused. */
  screen?(envelope: Envelope): Screening;
  onMessage(message: Message): void;
  /** A message was malformed or too large. Its connection closes, and delivers nothing more. */
  onMessageRefused?(connection: Connection, error: WireError, envelope: Envelope | undefined): void;
}

interface Arrival {
  readonly response: ServerResponse;
  readonly screening: Screening;
  /** Unset if its head is malformed. */
  readonly envelope: Envelope | undefined;
  /** Unset while the body is being read. */
  outcome?: Message | WireError;
}

const USER_AGENT_PREFIX = "libprocess/";
const MESSAGE_PATH = /^\/([^/?]+)\/([^?]+)/;

/** Who a request says it is from, if it is a libprocess message. */
export function senderOf(request: IncomingMessage): string | undefined {
  // Every browser's POST has an Origin, and no peer's has. A page on a rebound DNS name could set the rest.
  if (request.method !== "POST" || request.headers.origin !== undefined) return undefined;
  return senderIn(lastHeader(request, "libprocess-from"), lastHeader(request, "user-agent"));
}

/** Old senders only set `User-Agent`. */
export function senderIn(
  libprocessFrom: string | undefined,
  userAgent: string | undefined,
): string | undefined {
  if (libprocessFrom !== undefined) return libprocessFrom;
  return userAgent?.startsWith(USER_AGENT_PREFIX) ? userAgent.slice(USER_AGENT_PREFIX.length) : undefined;
}

export class Inbox {
  readonly connection: Connection;
  private readonly senders = new Set<string>();
  /** Node can finish a short pipelined request before the long one ahead of it. This holds one read's worth. */
  private readonly arrivals: Arrival[] = [];
  private isStopped = false;

  constructor(
    connection: Omit<Connection, "senders">,
    private readonly handlers: InboxHandlers,
    private readonly limits: InboxLimits,
    private readonly seat: Seat | undefined,
  ) {
    this.connection = { ...connection, senders: this.senders };
  }

  receive(from: string, request: IncomingMessage, response: ServerResponse): void {
    if (this.isStopped) return;
    const envelope = this.envelopeOf(from, request.url ?? "");
    const screening = envelope instanceof WireError ? "handshake" : this.screen(envelope);
    // The connection stays open: a peer that has yet to notice the master's restart authenticates on it next.
    if (typeof screening === "object") {
      answerInText(response, 403, screening.refusal);
      return;
    }
    const arrival: Arrival = {
      response,
      screening,
      envelope: envelope instanceof WireError ? undefined : envelope,
    };
    this.arrivals.push(arrival);
    collectBody(request, this.maxBytes(screening), (body) => {
      if (envelope instanceof WireError) arrival.outcome = envelope;
      else arrival.outcome = body instanceof WireError ? body : messageIn(envelope, body);
      this.deliverInOrder();
    });
  }

  /** Takes a message that has nothing ahead of it, and gives the response. It leaves a faulty one to `receive`. */
  receiveWhole(from: string, path: string, body: Uint8Array): string | undefined {
    const envelope = this.envelopeOf(from, path);
    if (envelope instanceof WireError || !this.hasRoomFor(from)) return undefined;
    const screening = this.screen(envelope);
    if (typeof screening === "object") return formatAnswer({ status: 403, text: `${screening.refusal}\n` });
    if (body.length > this.maxBytes(screening)) return undefined;
    this.noteSender(from, screening);
    this.handlers.onMessage(messageIn(envelope, body));
    return MESSAGE_ACCEPTED;
  }

  stop(): void {
    this.isStopped = true;
    this.arrivals.length = 0;
  }

  private screen(envelope: Envelope): Screening {
    if (this.connection.isTrusted) return "proven";
    return this.handlers.screen?.(envelope) ?? { refusal: "No message is taken from this address." };
  }

  private maxBytes(screening: Screening): number {
    return screening === "proven" ? this.limits.maxMessageBytes : MAX_HANDSHAKE_BYTES;
  }

  private envelopeOf(from: string, url: string): Envelope | WireError {
    if (!this.senders.has(from) && !parsePid(from)) {
      return new WireError(
        `The sender ${describe(from)} is not a pid. Send 'Libprocess-From: actor@ip:port'.`,
      );
    }
    const { remoteAddress } = this.connection;
    if (this.handlers.requiresAddressMatch && parsePid(from)?.host !== remoteAddress) {
      return new WireError(
        `The sender ${describe(from)} wrote from ${remoteAddress}, which LIBPROCESS_REQUIRE_PEER_ADDRESS_IP_MATCH forbids.`,
      );
    }
    const [, encodedActor, name] = MESSAGE_PATH.exec(url) ?? [];
    const actor = encodedActor && percentDecode(encodedActor);
    if (!actor || !name) return new WireError(`The path ${describe(url)} must be /<actor>/<message name>.`);
    return { from, actor, name, connection: this.connection };
  }

  private deliverInOrder(): void {
    for (let next = this.arrivals[0]; next?.outcome; next = this.arrivals[0]) {
      this.arrivals.shift();
      if (next.outcome instanceof WireError) this.refuse(next.outcome, next);
      else this.deliver(next.outcome, next);
    }
  }

  private deliver(message: Message, arrival: Arrival): void {
    const { response, screening } = arrival;
    if (!this.hasRoomFor(message.from)) {
      const { maxSendersPerConnection } = this.limits;
      const reason = `One connection may carry at most ${maxSendersPerConnection} senders. Open another.`;
      this.refuse(new WireError(reason), arrival);
      return;
    }
    this.noteSender(message.from, screening);
    response.sendDate = false;
    response.writeHead(202, ["Content-Length", "0"]).end();
    this.handlers.onMessage(message);
  }

  private noteSender(pid: string, screening: Screening): void {
    this.senders.add(pid);
    if (screening === "proven") this.seat?.keep();
  }

  private hasRoomFor(sender: string): boolean {
    return this.senders.size < this.limits.maxSendersPerConnection || this.senders.has(sender);
  }

  /** Senders do not read responses. Only a broken link tells them that a message was lost. */
  private refuse(error: WireError, { response, envelope }: Arrival): void {
    this.stop();
    response.setHeader("Connection", "close");
    answerInText(response, error instanceof TooLargeError ? 413 : 400, error.message);
    this.handlers.onMessageRefused?.(this.connection, error, envelope);
  }
}

function messageIn({ from, actor, name, connection }: Envelope, body: Uint8Array): Message {
  return { from, actor, name, body, connection };
}

function answerInText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}

function percentDecode(text: string): string | undefined {
  if (!text.includes("%")) return text;
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
