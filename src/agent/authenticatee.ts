/** The agent's side of CRAM-MD5. */
import { randomUUID } from "node:crypto";
import { WireError } from "../wire/errors.js";
import * as internal from "../wire/generated/internal.js";
import { answerChallenge, CRAM_MD5 } from "../wire/libprocess/cram-md5.js";
import { addressOf } from "../wire/libprocess/pid.js";
import { decode, encode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";
import type { AgentConfig } from "./flags.js";

/** How long a master waits by default. An exchange that is older has been lost. */
const EXCHANGE_TIMEOUT_MS = 15_000;

export interface AuthenticateeOptions {
  /** Undefined while no master leads. */
  masterPid(): string | undefined;
  readonly ownPid: string;
  readonly config: Pick<AgentConfig, "credential">;
  send(fromPid: string, toPid: string, name: string, body: Uint8Array): void;
  /** The master writes from this IP address: nobody else could have known where to answer. */
  onMasterSource(remoteAddress: string): void;
  onAuthenticated(): void;
  onRefused(): void;
  onError(reason: string): void;
}

interface Exchange {
  /** Cannot be guessed, and is told only to the master. */
  readonly pid: string;
  readonly masterPid: string;
  readonly isProbe: boolean;
  readonly expiresMs: number;
}

export class Authenticatee {
  private authentication: Exchange | undefined;
  private probe: Exchange | undefined;

  constructor(private readonly options: AuthenticateeOptions) {}

  /** Does nothing while an exchange is under way. */
  authenticate(): void {
    if (!isFresh(this.authentication)) this.authentication = this.open(false);
  }

  /** Finds out where the master's messages come from. Every master answers this, with or without credentials. */
  findMasterSource(): void {
    if (!isFresh(this.probe)) this.probe = this.open(true);
  }

  /** What was sent is lost, so the next attempt need not wait for it. */
  linkBroken(): void {
    this.authentication = this.probe = undefined;
  }

  /** Ignores what is no answer to an exchange. */
  receive(message: Message): void {
    const exchange = [this.authentication, this.probe].find((each) =>
      each?.pid.startsWith(`${message.actor}@`),
    );
    if (!exchange) return;
    this.options.onMasterSource(message.connection.remoteAddress);
    if (addressOf(message.from) !== addressOf(exchange.masterPid)) {
      this.options.onError(`it answers as ${addressOf(message.from)}, so give that as --master`);
    } else if (!exchange.isProbe) this.tryAdvance(exchange, message);
    else if (message.name === internal.AuthenticationMechanismsMessage.name) {
      // Ends the master's session, which would otherwise wait for its timeout.
      this.send(exchange, message.from, internal.AuthenticationStartMessage, { mechanism: "NONE" });
    }
  }

  private open(isProbe: boolean): Exchange | undefined {
    const { ownPid } = this.options;
    const masterPid = this.options.masterPid();
    if (masterPid === undefined) return undefined;
    const pid = `crammd5-authenticatee(${randomUUID()})@${addressOf(ownPid)}`;
    const exchange = { pid, masterPid, isProbe, expiresMs: performance.now() + EXCHANGE_TIMEOUT_MS };
    // A stock master forgets the authentication of the pid that is named here.
    this.send(exchange, masterPid, internal.AuthenticateMessage, { pid: isProbe ? pid : ownPid });
    return exchange;
  }

  private tryAdvance(exchange: Exchange, message: Message): void {
    try {
      this.advance(exchange, message);
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.options.onError(`its answer is malformed: ${error.message}`);
    }
  }

  private advance(exchange: Exchange, { name, from, body }: Message): void {
    const { config, onAuthenticated, onRefused, onError } = this.options;
    const { credential } = config;
    if (name === internal.AuthenticationMechanismsMessage.name) {
      this.send(exchange, from, internal.AuthenticationStartMessage, { mechanism: CRAM_MD5 });
    } else if (name === internal.AuthenticationStepMessage.name && credential) {
      const challenge = decode(internal.AuthenticationStepMessage, body).data;
      const data = answerChallenge(challenge, credential.principal, credential.secret);
      this.send(exchange, from, internal.AuthenticationStepMessage, { data });
    } else {
      this.authentication = undefined;
      if (name === internal.AuthenticationCompletedMessage.name) onAuthenticated();
      else if (name === internal.AuthenticationFailedMessage.name) onRefused();
      else onError(decode(internal.AuthenticationErrorMessage, body).error ?? "it gave no reason");
    }
  }

  private send<T>({ pid }: Exchange, toPid: string, type: MessageType<T>, message: NoInfer<T>): void {
    this.options.send(pid, toPid, type.name, encode(type, message));
  }
}

function isFresh(exchange: Exchange | undefined): boolean {
  return exchange !== undefined && performance.now() < exchange.expiresMs;
}
