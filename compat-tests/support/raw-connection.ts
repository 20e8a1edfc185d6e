import { connect, type Socket } from "node:net";
import { LOOPBACK } from "./ports.js";
import { waitFor } from "./wait.js";

export interface Head {
  readonly status: number;
  /** By their names as sent, since some clients heed the case. */
  readonly headers: Readonly<Record<string, string>>;
}

/** An HTTP connection with no library in the way, for tests about the very bytes. Text is one byte a character. */
export class RawConnection {
  readonly #socket: Socket;
  #unread = "";

  constructor(port: number) {
    this.#socket = connect(port, LOOPBACK)
      .setEncoding("latin1")
      .on("data", (text: string) => {
        this.#unread += text;
      })
      .on("error", () => this.close());
  }

  /** `target` is a method and a path. A body in pieces is sent chunked. */
  write(target: string, headerLines: readonly string[] = [], body: string | readonly string[] = ""): void {
    const [framing, content] =
      typeof body === "string"
        ? [`Content-Length: ${Buffer.byteLength(body)}`, body]
        : ["Transfer-Encoding: chunked", [...body, ""].map(frameChunk).join("")];
    this.#socket.write(
      [`${target} HTTP/1.1`, `Host: ${LOOPBACK}`, ...headerLines, framing, "", content].join("\r\n"),
    );
  }

  async readHead(): Promise<Head> {
    const [statusLine = "", ...lines] = (await this.#readThrough("\r\n\r\n")).split("\r\n");
    const headers = Object.fromEntries(lines.map((line) => line.split(/: (.*)/, 2)));
    return { status: Number(statusLine.split(" ")[1]), headers };
  }

  /** One HTTP chunk, without its framing. The last is empty. */
  async readChunk(): Promise<string> {
    const length = Number.parseInt(await this.#readThrough("\r\n"), 16);
    return (await this.#read(length + 2)).slice(0, length);
  }

  async readResponse(): Promise<Head & { body: string }> {
    const head = await this.readHead();
    const { "content-length": length, "transfer-encoding": encoding } = Object.fromEntries(
      Object.entries(head.headers).map(([name, value]) => [name.toLowerCase(), value]),
    );
    if (encoding !== "chunked") return { ...head, body: await this.#read(Number(length ?? 0)) };
    let body = "";
    for (let chunk = await this.readChunk(); chunk !== ""; chunk = await this.readChunk()) body += chunk;
    return { ...head, body };
  }

  close(): void {
    this.#socket.destroy();
  }

  async #readThrough(end: string): Promise<string> {
    await this.#waitUntil(() => this.#unread.includes(end));
    return (await this.#read(this.#unread.indexOf(end) + end.length)).slice(0, -end.length);
  }

  async #read(length: number): Promise<string> {
    await this.#waitUntil(() => this.#unread.length >= length);
    const text = this.#unread.slice(0, length);
    this.#unread = this.#unread.slice(length);
    return text;
  }

  async #waitUntil(hasArrived: () => boolean): Promise<void> {
    await waitFor("more of the response", () => {
      if (!hasArrived() && this.#socket.destroyed) throw new Error("The master closed the connection");
      return hasArrived();
    });
  }
}

function frameChunk(text: string): string {
  return `${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`;
}
