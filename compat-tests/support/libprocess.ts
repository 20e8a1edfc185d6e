import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { connect, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { LOOPBACK } from "./ports.js";

export const PING = "mesos.internal.PingSlaveMessage";
export const PONG = "mesos.internal.PongSlaveMessage";

const AGENT_ACTOR = "slave(1)";

export interface Message {
  /** The sender's pid. */
  readonly from: string;
  readonly name: string;
  readonly body: Buffer;
}

export interface Answer {
  readonly status: number;
  readonly json?: string | Buffer;
}

export interface EndpointHandlers {
  onMessage(message: Message): void;
  /** Any HTTP request that is not a libprocess message. */
  onRequest(path: string, body: Buffer, authorization?: string): Answer;
}

/**
 * The sockets of a pretend agent or driver, framing messages as libprocess does. It shares no code with Holdfast's own
 * links, so that a fault in those cannot cancel itself out.
 */
export class AgentEndpoint {
  readonly pid: string;
  #server: Server | undefined;
  #link: Link | undefined;

  constructor(
    readonly port: number,
    private masterPort: number,
    private readonly handlers: EndpointHandlers,
    private readonly actor = AGENT_ACTOR,
  ) {
    this.pid = `${actor}@${LOOPBACK}:${port}`;
  }

  get masterPid(): string {
    return `master@${LOOPBACK}:${this.masterPort}`;
  }

  turnTo(masterPort: number): void {
    this.masterPort = masterPort;
    this.#link?.close();
  }

  async listen(): Promise<void> {
    const options = { keepAliveTimeout: 0, requestTimeout: 0, requireHostHeader: false };
    this.#server = createServer(options, (request, response) => {
      buffer(request).then(
        (body) => this.#answer(request, body, response),
        () => response.destroy(),
      );
    });
    await once(this.#server.listen(this.port, LOOPBACK), "listening");
  }

  /** Resolves to whether the master accepted the message. One that was not is lost, never sent again. */
  send(name: string, body: Uint8Array, toPid = this.masterPid, fromPid = this.pid): Promise<boolean> {
    if (!this.#server) return Promise.resolve(false);
    if (!this.#link?.isOpen) this.#link = new Link(this.masterPort);
    const head = [
      `POST /${toPid.split("@")[0]}/${name} HTTP/1.1`,
      `User-Agent: libprocess/${fromPid}`,
      `Libprocess-From: ${fromPid}`,
      "Connection: Keep-Alive",
      `Host: ${LOOPBACK}:${this.masterPort}`,
    ].join("\r\n");
    if (body.length === 0) return this.#link.write(Buffer.from(`${head}\r\n\r\n`));
    const start = `${head}\r\nTransfer-Encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n`;
    return this.#link.write(Buffer.concat([Buffer.from(start), body, Buffer.from("\r\n0\r\n\r\n")]));
  }

  /** Closes every socket, as the end of a process does. */
  async close(): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    this.#link?.close();
    if (!server) return;
    server.close().closeAllConnections();
    await once(server, "close");
  }

  #answer(request: IncomingMessage, body: Buffer, response: ServerResponse): void {
    const path = decodeURIComponent(request.url ?? "");
    const from = request.headers["libprocess-from"];
    if (typeof from !== "string") {
      const { status, json } = this.handlers.onRequest(path, body, request.headers.authorization);
      response.writeHead(status, json === undefined ? {} : { "Content-Type": "application/json" }).end(json);
      return;
    }
    const [, actor, name = ""] = path.split("/");
    const isKnown = actor === this.actor || actor?.startsWith("authenticatee(");
    response.writeHead(isKnown ? 202 : 404, { "Content-Length": 0 }).end();
    if (isKnown) this.handlers.onMessage({ from, name, body });
  }
}

/** One outgoing connection with pipelined requests. */
class Link {
  readonly #socket: Socket;
  readonly #unanswered: ((accepted: boolean) => void)[] = [];

  constructor(port: number) {
    let unread = "";
    this.#socket = connect({ host: LOOPBACK, port, noDelay: true })
      .setEncoding("latin1")
      .on("data", (text: string) => {
        const lines = (unread + text).split("\r\n");
        unread = lines.pop() ?? "";
        for (const line of lines) {
          const status = /HTTP\/1\.1 (\d{3})/.exec(line)?.[1];
          if (status) this.#unanswered.shift()?.(status === "202");
        }
      })
      .on("error", () => this.close())
      .on("close", () => {
        for (const settle of this.#unanswered.splice(0)) settle(false);
      });
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  write(request: Buffer): Promise<boolean> {
    this.#socket.write(request);
    return new Promise((resolve) => this.#unanswered.push(resolve));
  }

  close(): void {
    this.#socket.destroy();
  }
}
