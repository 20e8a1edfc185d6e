import { FROM_AGENT, type FromAgent, TO_AGENT } from "../cluster/agent-protocol.js";
import type { MessageEffect } from "../cluster/effects.js";
import type { Input } from "../cluster/inputs.js";
import type { Logger } from "../log/logger.js";
import { WireError } from "../wire/errors.js";
import { Links } from "../wire/libprocess/links.js";
import { addressOf } from "../wire/libprocess/pid.js";
import { decode, encode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Connection, Message } from "../wire/server.js";

export const MASTER_ACTOR = "master";

const AGENT_MESSAGES = new Map<string, { name: string; type: MessageType<unknown> }>(
  Object.entries(FROM_AGENT).map(([name, type]) => [type.name, { name, type }]),
);

/** The libprocess adapter: turns peers' messages into the core's inputs, and its effects into messages. */
export class Peers {
  private readonly links: Links;
  /** The connection on which each agent last registered. */
  private readonly registeredOn = new Map<string, Connection>();
  private readonly superseded = new WeakSet<Connection>();

  /** @param address The `ip:port` that peers know this master by. */
  constructor(
    private readonly address: string,
    private readonly post: (input: Input) => void,
    private readonly log: Logger,
  ) {
    this.links = new Links({
      onBroken: (peer, reason) => {
        log.debug({ address: peer }, `Link broke: ${reason}`);
        post({ type: "linkBroken", address: peer });
      },
    });
  }

  receive({ from, actor, name, body, connection }: Message): void {
    const known = AGENT_MESSAGES.get(name);
    if (!known) {
      this.log.warn({ from, name }, "Ignored a message of a kind that this master does not take");
      return;
    }
    let message: FromAgent;
    try {
      message = { name: known.name, body: decode(known.type, body) } as FromAgent;
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.log.warn({ from, name }, `Ignored a malformed message: ${error.message}`);
      return;
    }
    if (message.name === "register" || message.name === "reregister") this.supersede(from, connection);
    this.post({ type: "agentMessage", from, actor, message });
  }

  connectionClosed(connection: Connection): void {
    for (const pid of connection.senders) {
      if (this.registeredOn.get(pid) === connection) this.registeredOn.delete(pid);
      if (!this.superseded.has(connection)) this.post({ type: "connectionClosed", pid });
    }
  }

  send({ to, fromActor = MASTER_ACTOR, message, link }: MessageEffect): void {
    if (link?.broken) return;
    const type: MessageType<unknown> = TO_AGENT[message.name];
    this.links.send(`${fromActor}@${this.address}`, to, type.name, encode(type, message.body));
  }

  link(pid: string): void {
    this.links.link(pid);
  }

  unlink(pid: string): void {
    this.links.drop(addressOf(pid));
  }

  close(): Promise<void> {
    return this.links.close();
  }

  /** An agent that has moved to a new connection has given up the old one. What is left on it is stale. */
  private supersede(pid: string, connection: Connection): void {
    const previous = this.registeredOn.get(pid);
    if (previous && previous.id >= connection.id) return;
    this.registeredOn.set(pid, connection);
    if (!previous || [...previous.senders].some((sender) => addressOf(sender) !== addressOf(pid))) return;
    this.superseded.add(previous);
    previous.close();
  }
}
