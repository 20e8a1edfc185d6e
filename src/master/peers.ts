import {
  type EventEffect,
  FROM_AGENT,
  type FromAgent,
  type MessageEffect,
  TO_AGENT,
} from "../cluster/index.js";
import type { Logger } from "../log/logger.js";
import { type Clock, SYSTEM_CLOCK } from "../system/clock.js";
import { BusyError, WireError } from "../wire/errors.js";
import { AuthenticateMessage, FrameworkErrorMessage } from "../wire/generated/internal.js";
import { afterWaiting, decodeInOrder } from "../wire/large-inputs.js";
import { Links, type LinksOptions } from "../wire/libprocess/links.js";
import { addressOf } from "../wire/libprocess/pid.js";
import { MediaType } from "../wire/media.js";
import type { MessageType } from "../wire/schema.js";
import type { Connection, Envelope, Message, Screening } from "../wire/server.js";
import { Gate, type GateOptions, isRegistration } from "./admission/gate.js";
import { DRIVER_READERS } from "./driver-calls.js";
import { driverMessage, type Encoded, encoded } from "./driver-events.js";
import { type Reading, reader } from "./inbound.js";
import type { Loop, LoopOptions } from "./loop.js";
import { PeerCounts } from "./metrics/peers.js";
import { Repeats } from "./repeats.js";
import { WrongSecrets } from "./security/wrong-secrets.js";
import { Uplinks } from "./uplinks.js";

export const MASTER_ACTOR = "master";

const AGENT_READERS = Object.entries(FROM_AGENT).map(([name, type]: [string, MessageType<unknown>]) =>
  reader(type, (body, { from, actor }) => ({
    type: "agentMessage",
    from,
    actor,
    message: { name, body } as FromAgent,
  })),
);

const READERS = new Map([...AGENT_READERS, ...DRIVER_READERS]);

export type PeerLinks = Pick<Links, "send" | "link" | "drop" | "close">;

interface PeersOptions extends Pick<GateOptions, "frameworkAt">, Pick<LoopOptions, "whenLeading" | "clock"> {
  readonly config: GateOptions["config"] & Pick<LinksOptions, "tls">;
  readonly wrongSecrets?: WrongSecrets;
  /** In place of sockets. */
  readonly links?: (options: LinksOptions) => PeerLinks;
}

/** The libprocess adapter: turns peers' messages into the core's inputs, and its effects into messages. */
export class Peers {
  readonly counts = new PeerCounts();
  private readonly frameworkAt: GateOptions["frameworkAt"];
  private readonly whenLeading: LoopOptions["whenLeading"];
  private readonly pid: string;
  private readonly clock: Clock;
  private readonly links: PeerLinks;
  private readonly gate: Gate;
  private readonly uplinks = new Uplinks();
  private readonly repeats = new Repeats(() => this.loop.read(() => {}));

  /** @param address The `ip:port` that peers know this master by. */
  constructor(
    private readonly address: string,
    private readonly loop: Pick<Loop, "post" | "read">,
    private readonly log: Logger,
    {
      config,
      frameworkAt,
      whenLeading,
      wrongSecrets = new WrongSecrets(config, log),
      clock = SYSTEM_CLOCK,
      links = (options) => new Links(options),
    }: PeersOptions,
  ) {
    this.pid = `${MASTER_ACTOR}@${address}`;
    this.frameworkAt = frameworkAt;
    this.whenLeading = whenLeading;
    this.clock = clock;
    this.links = links({
      tls: config.tls,
      onPace: (peer, isBehind) => loop.post({ type: "linkPace", address: peer, isBehind }),
      onBroken: (peer, reason, failedHandshake) => {
        log[failedHandshake ? "warn" : "debug"]({ address: peer }, `Link broke: ${reason}`);
        this.gate.linkBroken(peer, () => loop.post({ type: "linkBroken", address: peer }));
      },
    });
    this.gate = new Gate({
      config,
      clock,
      log,
      wrongSecrets,
      frameworkAt,
      write: (fromActor, to, message) => this.reply(fromActor ?? MASTER_ACTOR, to, message),
      deliver: (message, input) => this.deliver(message, input),
    });
  }

  screen(envelope: Envelope): Screening {
    return this.gate.screen(envelope);
  }

  receive(message: Message): void {
    if (this.repeats.isRepeat(message)) return;
    if (message.name === AuthenticateMessage.name) this.counts.authentications++;
    try {
      if (!this.gate.authenticator.take(message)) this.read(message);
    } catch (error) {
      this.refuse(message, error);
    }
  }

  private read(message: Message): void {
    const { from, name, connection } = message;
    const reader = READERS.get(name);
    if (!reader) {
      this.log.warn({ from, name }, "Ignored a message of a kind that this master does not take");
      return;
    }
    const admit = (body: unknown) => this.admit(message, reader.read(body, message));
    const waiting = decodeInOrder(connection, MediaType.protobuf, reader.type, message.body, admit);
    if (waiting instanceof Promise) waiting.catch((error) => this.refuse(message, error));
  }

  private refuse({ from, name, connection }: Message, error: unknown): void {
    if (!(error instanceof WireError)) throw error;
    const isBusy = error instanceof BusyError;
    this.log.warn(
      { from, name },
      `${isBusy ? "Refused a" : "Ignored a malformed"} message: ${error.message}`,
    );
    // Only a broken link tells its sender that a good message was lost.
    if (isBusy) connection.close();
  }

  private admit(message: Message, input: Reading): void {
    if (input.type === "agentMessage" && this.uplinks.cutOffIfOld(message.from, message.connection)) return;
    this.count(message, input, "received");
    this.gate.admit(message, input);
  }

  private count({ from }: Message, input: Reading, step: "received" | "processed"): void {
    if (input.type !== "agentMessage")
      this.counts.countDriverMessage(this.frameworkAt(from)?.principal, step);
  }

  private deliver(message: Message, input: Reading): void {
    this.count(message, input, "processed");
    if (input.type === "driverError") {
      this.reply(MASTER_ACTOR, message.from, encoded(FrameworkErrorMessage, { message: input.message }));
      return;
    }
    if (input.type === "agentMessage") this.uplinks.heard(message, isRegistration(input));
    this.loop.post(input.type === "schedulerCall" ? { ...input, bytes: message.body.length } : input);
  }

  connectionClosed(connection: Connection): void {
    afterWaiting(connection, () => {
      const pids = this.gate.connectionClosed(connection);
      if (this.uplinks.closed(connection, this.clock.nowMs()))
        for (const pid of pids) this.loop.post({ type: "connectionClosed", pid });
    });
  }

  send({ to, fromActor = MASTER_ACTOR, message, link }: MessageEffect): void {
    if (link?.broken || (message.name === "ping" && !this.gate.mayPing(to))) return;
    const type: MessageType<unknown> = TO_AGENT[message.name];
    this.write(fromActor, to, encoded(type, message.body));
  }

  tellDriver(pid: string, effect: EventEffect): void {
    const message = driverMessage(effect);
    if (message) this.write(MASTER_ACTOR, pid, message);
  }

  link(pid: string): void {
    this.links.link(pid);
  }

  unlink(pid: string): void {
    this.links.drop(addressOf(pid));
  }

  close(): Promise<void> {
    this.gate.close();
    return this.links.close();
  }

  /** For what does not pass through the loop. A driver aborts on an error even from a master that is deposed. */
  private reply(fromActor: string, to: string, message: Encoded): void {
    const write = () => this.write(fromActor, to, message);
    if (this.whenLeading) this.whenLeading().then(write, () => {});
    else write();
  }

  private write(fromActor: string, to: string, { name, body }: Encoded): void {
    const from = fromActor === MASTER_ACTOR ? this.pid : `${fromActor}@${this.address}`;
    this.links.send(from, to, name, body);
  }
}
