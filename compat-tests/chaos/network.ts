import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { LOOPBACK } from "../support/ports.js";

export type Direction = "toMaster" | "toAgent";

/** A request's head names its sender well within this. A connection that does not is no agent's. */
const MAX_HEAD_BYTES = 8192;

/** One direction of a connection. While it is held, bytes and the news of a close wait, as TCP makes them. */
class Flow {
  #isHeld = true;

  constructor(
    private readonly source: Socket,
    private readonly target: Socket,
  ) {
    source.on("close", () => this.#passReset());
  }

  hold(isHeld: boolean): void {
    if (isHeld === this.#isHeld) return;
    this.#isHeld = isHeld;
    if (isHeld) this.source.unpipe(this.target);
    else this.source.pipe(this.target);
    this.#passReset();
  }

  #passReset(): void {
    if (!this.#isHeld && this.source.errored) reset(this.target);
  }
}

function reset(socket: Socket): void {
  // libuv refuses to reset a socket that is connecting or shutting down.
  if (socket.destroyed || socket.pending || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}

interface Connection {
  readonly sockets: readonly Socket[];
  readonly flows: Readonly<Record<Direction, Flow>>;
}

/** The network between the master and one agent. */
export class Cable {
  readonly #connections = new Set<Connection>();
  #cutDirections: readonly Direction[] = [];

  get isCut(): boolean {
    return this.#cutDirections.length > 0;
  }

  /** Lets nothing through in one direction, or in both. Neither end is told. */
  cut(direction?: Direction): void {
    this.#setCut(direction ? [direction] : ["toMaster", "toAgent"]);
  }

  /** What waited is delivered, however late. */
  heal(): void {
    this.#setCut([]);
  }

  /** Breaks every connection at both ends, and loses what waited. A cut stays. */
  reset(): void {
    for (const { sockets } of this.#connections) sockets.forEach(reset);
  }

  carry(masterEnd: Socket, agentEnd: Socket): void {
    const flows = { toMaster: new Flow(agentEnd, masterEnd), toAgent: new Flow(masterEnd, agentEnd) };
    const connection = { sockets: [masterEnd, agentEnd], flows };
    this.#connections.add(connection);
    for (const socket of connection.sockets) {
      socket.on("close", () => {
        if (masterEnd.closed && agentEnd.closed) this.#connections.delete(connection);
      });
    }
    this.#apply(connection);
  }

  #setCut(directions: readonly Direction[]): void {
    this.#cutDirections = directions;
    for (const connection of this.#connections) this.#apply(connection);
  }

  #apply({ flows }: Connection): void {
    flows.toMaster.hold(this.#cutDirections.includes("toMaster"));
    flows.toAgent.hold(this.#cutDirections.includes("toAgent"));
  }
}

/** A port that a process advertises, and the one on which it listens. */
export interface Ports {
  readonly advertised: number;
  readonly real: number;
}

/** TCP proxies on loopback, at the ports that the master and the agents advertise. */
export class Network {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #cables = new Map<number, Cable>();

  /** All agents share the master's port, so a connection's cable is known from its first request. */
  proxyMaster(ports: Ports): Promise<void> {
    return this.#proxy(ports, (agentEnd, masterEnd) => {
      const abandon = () => [agentEnd, masterEnd].forEach(reset);
      const stopAbandoning = onAnyEnd([agentEnd, masterEnd], abandon);
      peekAtHead(agentEnd, (head) => {
        stopAbandoning();
        const port = Number(/^Libprocess-From: \S+:(\d+)\r$/im.exec(head)?.[1]);
        (this.#cables.get(port) ?? new Cable()).carry(masterEnd, agentEnd);
      });
    });
  }

  proxyAgent(ports: Ports): Promise<void> {
    const cable = this.cableTo(ports.advertised);
    return this.#proxy(ports, (masterEnd, agentEnd) => cable.carry(masterEnd, agentEnd));
  }

  /** The cable of the agent that advertises this port. */
  cableTo(port: number): Cable {
    const cable = this.#cables.get(port) ?? new Cable();
    this.#cables.set(port, cable);
    return cable;
  }

  async close(): Promise<void> {
    const closed = this.#servers.map((server) => once(server.close(), "close"));
    for (const socket of this.#sockets) socket.destroy();
    await Promise.all(closed);
  }

  /** It connects onward at once, so that connections arrive in the order in which they were made. */
  async #proxy({ advertised, real }: Ports, join: (caller: Socket, callee: Socket) => void): Promise<void> {
    const options = { allowHalfOpen: true, noDelay: true };
    const server = createServer(options, (caller) => {
      join(this.#track(caller), this.#track(connect({ ...options, host: LOOPBACK, port: real })));
    });
    this.#servers.push(server);
    await once(server.listen(advertised, LOOPBACK), "listening");
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    // A flow passes an error on to the other end when the socket closes.
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }
}

/** Returns a function that stops listening. */
function onAnyEnd(sockets: readonly Socket[], listener: () => void): () => void {
  for (const socket of sockets) socket.on("end", listener).on("error", listener);
  return () => {
    for (const socket of sockets) socket.off("end", listener).off("error", listener);
  };
}

/** Shows the head of the first request, and leaves it unread. */
function peekAtHead(socket: Socket, onHead: (head: string) => void): void {
  let seen = Buffer.alloc(0);
  socket.on("data", function collect(chunk: Buffer) {
    seen = Buffer.concat([seen, chunk]);
    if (!seen.includes("\r\n\r\n") && seen.length < MAX_HEAD_BYTES) return;
    socket.off("data", collect).pause().unshift(seen);
    onHead(seen.toString("latin1", 0, MAX_HEAD_BYTES));
  });
}
