import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { PATIENCE_MS } from "../../compat-tests/support/wait.js";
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

/** Reads a path while another process asks for `/health` again and again. The slowest of those is the stall. */
export class ProbedReads {
  // In this process, the load's own garbage collection would count as the master's stall.
  readonly #prober: ChildProcess;

  private constructor(private readonly port: number) {
    this.#prober = fork(new URL("prober.ts", import.meta.url), [String(port)]);
  }

  static async use<T>(port: number, work: (reads: ProbedReads) => Promise<T>): Promise<T> {
    const reads = new ProbedReads(port);
    try {
      await reads.#answer();
      return await work(reads);
    } finally {
      reads.#prober.kill();
    }
  }

  async get(path: string): Promise<{ tookMs: number; stallMs: number; parts: Buffer[] }> {
    const reader = new Reader(this.port);
    try {
      await Promise.all([reader.get("/health"), this.#ask("start")]);
      const result = await reader.get(path);
      return { ...result, stallMs: await this.#ask("stop") };
    } finally {
      reader.close();
    }
  }

  async stallDuring(work: () => Promise<unknown>): Promise<number> {
    await this.#ask("start");
    await work();
    return this.#ask("stop");
  }

  #ask(order: "start" | "stop"): Promise<number> {
    this.#prober.send(order);
    return this.#answer();
  }

  async #answer(): Promise<number> {
    const [answer] = await once(this.#prober, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
    return answer as number;
  }
}
