import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { LOOPBACK } from "../../../compat-tests/support/ports.js";

/** A way to ZooKeeper that a test can cut. */
export class ZooKeeperProxy {
  /** What is lost without either end being told. */
  loses: "nothing" | "answers" | "all but greetings" | "everything" = "nothing";
  connectionCount = 0;
  readonly #sockets = new Set<Socket>();
  readonly #server;

  static async to(serverPort: number): Promise<ZooKeeperProxy> {
    const proxy = new ZooKeeperProxy(serverPort);
    await once(proxy.#server.listen(0, LOOPBACK), "listening");
    return proxy;
  }

  private constructor(serverPort: number) {
    this.#server = createServer({ noDelay: true }, (client) => {
      const server = connect({ host: LOOPBACK, port: serverPort, noDelay: true });
      this.connectionCount++;
      const isGreeting = (to: Socket) => this.loses === "all but greetings" && to.bytesWritten === 0;
      this.#relay(client, server, () => ["nothing", "answers"].includes(this.loses) || isGreeting(server));
      this.#relay(server, client, () => this.loses === "nothing" || isGreeting(client));
    });
  }

  url(path: string): string {
    return `zk://${LOOPBACK}:${(this.#server.address() as AddressInfo).port}${path}`;
  }

  /** Breaks the connections that have lost bytes, and lets new ones through. */
  heal(): void {
    this.loses = "nothing";
    for (const socket of this.#sockets) socket.destroy();
  }

  async close(): Promise<void> {
    this.#server.close();
    this.heal();
    await once(this.#server, "close");
  }

  #relay(from: Socket, to: Socket, passes: () => boolean): void {
    this.#sockets.add(from);
    from.on("data", (data) => passes() && to.write(data));
    from.on("error", () => {});
    from.on("close", () => {
      this.#sockets.delete(from);
      if (passes()) to.end();
    });
  }
}
