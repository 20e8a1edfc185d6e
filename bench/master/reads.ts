import type { Socket } from "node:net";
import { dial, Splitter, statusOf } from "./http.js";

/** GETs on one keep-alive connection, one at a time. */
export class Reader {
  readonly #socket: Socket;
  #status = 0;
  #parts: Buffer[] = [];
  #settle: (error?: Error) => void = () => {};

  constructor(port: number) {
    const splitter = new Splitter({
      onHead: (head) => {
        this.#status = statusOf(head);
      },
      onBody: (part) => this.#parts.push(Buffer.from(part)),
      onEnd: () => this.#settle(this.#status === 200 ? undefined : new Error(`A read got ${this.#status}`)),
    });
    this.#socket = dial(port, splitter).on("error", (error) => this.#settle(error));
  }

  get(path: string): Promise<{ tookMs: number; parts: Buffer[] }> {
    const startMs = performance.now();
    this.#parts = [];
    this.#socket.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    return new Promise((resolve, reject) => {
      this.#settle = (error) =>
        error ? reject(error) : resolve({ tookMs: performance.now() - startMs, parts: this.#parts });
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}

/** Reads a path while another connection asks for `/health` again and again. The slowest of those is the stall. */
export async function readWhileProbing(
  port: number,
  path: string,
): Promise<{ tookMs: number; stallMs: number; parts: Buffer[] }> {
  const [reader, health] = [new Reader(port), new Reader(port)];
  try {
    await Promise.all([reader.get("/health"), health.get("/health")]);
    let isReading = true;
    let stallMs = 0;
    const probe = async () => {
      while (isReading) {
        stallMs = Math.max(stallMs, (await health.get("/health")).tookMs);
        await new Promise((resolve) => setTimeout(resolve, 1));
      }
    };
    const reading = reader.get(path).finally(() => {
      isReading = false;
    });
    const [result] = await Promise.all([reading, probe()]);
    return { ...result, stallMs };
  } finally {
    reader.close();
    health.close();
  }
}
