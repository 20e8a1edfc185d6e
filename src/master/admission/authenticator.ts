/** The master's side of CRAM-MD5. */

import { randomUUID } from "node:crypto";
import type { Timer } from "../../collections/timers.js";
import type { Logger } from "../../log/logger.js";
import type { Clock } from "../../system/clock.js";
import * as internal from "../../wire/generated/internal.js";
import { CRAM_MD5, newChallenge, principalProvedBy } from "../../wire/libprocess/cram-md5.js";
import { decode } from "../../wire/protobuf.js";
import type { Connection, Message } from "../../wire/server.js";
import { type Encoded, encoded } from "../driver-events.js";
import type { WrongSecrets } from "../security/wrong-secrets.js";
import { type Bindings, hostOf } from "./bindings.js";
import type { AdmissionConfig } from "./flags.js";

/** A session lasts three round trips, so this lets a whole cluster return at once. Others time out and retry. */
const MAX_SESSIONS = 20_000;
/** Enough for a fleet behind one NAT, and too few for one machine to keep the others out. */
export const MAX_SESSIONS_PER_SOURCE = 1000;
/** The largest message. A registration that does not fit is dropped, and its sender repeats it. */
const MAX_HELD_BYTES = 64 * 1024 * 1024;

/** It parts the principal from the digest. */
const SPACE = 0x20;

/** What a peer sends before it has authenticated. */
export const HANDSHAKE: ReadonlySet<string> = new Set([
  internal.AuthenticateMessage.name,
  internal.AuthenticationStartMessage.name,
  internal.AuthenticationStepMessage.name,
]);

interface Session {
  /** Cannot be guessed, so only the process that is really at `prover` can take part. */
  readonly actor: string;
  /** The actor that does the talking for `pid`. */
  readonly prover: string;
  readonly pid: string;
  readonly openedOn: Connection;
  readonly timer: Timer;
  challenge?: Uint8Array;
  held?: { readonly bytes: number; resume(): void };
}

export interface AuthenticatorOptions {
  readonly config: Pick<AdmissionConfig, "credentials" | "authenticationTimeoutMs">;
  readonly bindings: Bindings;
  readonly clock: Clock;
  readonly log: Logger;
  readonly wrongSecrets: WrongSecrets;
  write(fromActor: string, to: string, message: Encoded): void;
}

export class Authenticator {
  private readonly byActor = new Map<string, Session>();
  /** By `keyOf`, so that a request on one connection cannot cancel a session on another. */
  private readonly byOrigin = new Map<string, Session>();
  private readonly countBySource = new Map<string, number>();
  private heldBytes = 0;

  constructor(private readonly options: AuthenticatorOptions) {}

  /** False for a message that is no part of the exchange. Throws a `WireError` for a malformed one. */
  take(message: Message): boolean {
    const { name, body, from, actor } = message;
    const found = this.byActor.get(actor);
    const session = found?.prover === from ? found : undefined;
    if (name === internal.AuthenticateMessage.name) {
      this.open(message, decode(internal.AuthenticateMessage, body).pid);
    } else if (name === internal.AuthenticationStartMessage.name) {
      if (session) this.start(session, decode(internal.AuthenticationStartMessage, body).mechanism);
    } else if (name === internal.AuthenticationStepMessage.name) {
      if (session) this.check(session, decode(internal.AuthenticationStepMessage, body).data, message);
    } else return false;
    return true;
  }

  /** If the sender is in the middle of authenticating, keeps its newest registration until it has. */
  hold({ from, connection, body }: Message, resume: () => void): boolean {
    const session = this.byOrigin.size > 0 && this.byOrigin.get(keyOf(from, connection));
    if (!session) return false;
    const heldBytes = this.heldBytes - (session.held?.bytes ?? 0) + body.length;
    if (heldBytes <= MAX_HELD_BYTES) {
      this.heldBytes = heldBytes;
      session.held = { bytes: body.length, resume };
    }
    return true;
  }

  close(): void {
    for (const session of this.byActor.values()) this.end(session);
  }

  private open({ from: prover, connection }: Message, pid: string): void {
    const { config, clock, log, write } = this.options;
    const source = connection.remoteAddress;
    // The Go driver authenticates from a port of its own, so only the host can be required.
    if (hostOf(pid) !== hostOf(prover)) {
      log.warn({ from: prover, source }, "Ignored a request to authenticate a process on another host");
      return;
    }
    const earlier = this.byOrigin.get(keyOf(pid, connection));
    if (earlier) this.end(earlier);
    const count = this.countBySource.get(source) ?? 0;
    // An error would make a stock peer try again at once.
    if (this.byActor.size >= MAX_SESSIONS || count >= MAX_SESSIONS_PER_SOURCE) {
      log.warn({ pid, source }, "Ignored a request to authenticate: too many are under way");
      return;
    }
    const actor = `crammd5-authenticator-session(${randomUUID()})`;
    const timer = clock.after(config.authenticationTimeoutMs, () => {
      log.warn({ pid, source }, "Authentication timed out. Can the master reach this pid?");
      this.end(session);
    });
    const session: Session = { actor, prover, pid, openedOn: connection, timer };
    this.byActor.set(actor, session);
    this.byOrigin.set(keyOf(pid, connection), session);
    this.countBySource.set(source, count + 1);
    write(actor, prover, encoded(internal.AuthenticationMechanismsMessage, { mechanisms: [CRAM_MD5] }));
  }

  private start(session: Session, mechanism: string): void {
    if (session.challenge || mechanism.toUpperCase() !== CRAM_MD5) {
      this.conclude(session, protocolError(`Start once, with the mechanism ${CRAM_MD5}`));
      return;
    }
    session.challenge = newChallenge("master");
    const step = encoded(internal.AuthenticationStepMessage, { data: session.challenge });
    this.options.write(session.actor, session.prover, step);
  }

  private check(session: Session, answer: Uint8Array, { connection }: Message): void {
    const { config, bindings, log, wrongSecrets } = this.options;
    const { pid, prover, challenge } = session;
    if (!challenge) {
      this.conclude(session, protocolError("Send the start before a step"));
      return;
    }
    const [principal] = (config.credentials ?? []).flatMap(
      (secrets) => principalProvedBy(answer, challenge, secrets) ?? [],
    );
    const fields = { pid, source: connection.remoteAddress };
    if (principal !== undefined && bindings.authenticate(pid, principal, prover, connection)) {
      log.info({ ...fields, principal }, "Authenticated");
      this.conclude(session, encoded(internal.AuthenticationCompletedMessage, {}));
      return;
    }
    if (principal === undefined) {
      const claimed = Buffer.from(answer.subarray(0, answer.lastIndexOf(SPACE))).toString();
      wrongSecrets.note("cram_md5", claimed, fields.source, pid);
    } else
      log.warn(
        { ...fields, principal },
        "Authentication failed: another process has authenticated at that address",
      );
    this.conclude(session, encoded(internal.AuthenticationFailedMessage, {}));
  }

  private conclude(session: Session, verdict: Encoded): void {
    this.end(session);
    this.options.write(session.actor, session.prover, verdict);
    session.held?.resume();
  }

  private end({ actor, pid, openedOn, timer, held }: Session): void {
    timer.cancel();
    this.byActor.delete(actor);
    this.byOrigin.delete(keyOf(pid, openedOn));
    this.heldBytes -= held?.bytes ?? 0;
    const count = (this.countBySource.get(openedOn.remoteAddress) ?? 0) - 1;
    if (count > 0) this.countBySource.set(openedOn.remoteAddress, count);
    else this.countBySource.delete(openedOn.remoteAddress);
  }
}

function keyOf(pid: string, connection: Connection): string {
  return `${connection.id} ${pid}`;
}

function protocolError(error: string): Encoded {
  return encoded(internal.AuthenticationErrorMessage, { error });
}
