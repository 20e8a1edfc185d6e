import { connect, type Socket } from "node:net";
import type { ZooKeeperServer } from "./address.js";
import { JuteReader, sized } from "./jute.js";

/** A node holds under 1 MB. Only the children of a very crowded one make a longer answer. */
const MAX_PACKET_BYTES = 16 * 1024 * 1024;
const LENGTH_BYTES = 4;

/** One socket to one server, carrying packets that follow their lengths. */
export class Connection {
  /** Resolves with the reason. */
  readonly closed: Promise<string>;
  private readonly socket: Socket;
  private unread: Buffer = Buffer.alloc(0);

  /** @param onPacket If it throws, the connection closes. */
  constructor(
    { host, port }: ZooKeeperServer,
    private readonly onPacket: (packet: JuteReader) => void,
  ) {
    let reason = "the server closed the connection";
    this.socket = connect({ host, port, noDelay: true })
      .on("data", (chunk: Buffer) => this.receive(chunk))
      .on("error", (error: NodeJS.ErrnoException) => {
        reason = error.code ?? error.message;
      });
    this.closed = new Promise((resolve) => this.socket.once("close", () => resolve(reason)));
  }

  send(...parts: Uint8Array[]): void {
    if (this.socket.writable) this.socket.write(sized(...parts));
  }

  close(reason: string): void {
    this.socket.destroy(new Error(reason));
  }

  private receive(chunk: Buffer): void {
    this.unread = this.unread.length > 0 ? Buffer.concat([this.unread, chunk]) : chunk;
    try {
      while (this.unread.length >= LENGTH_BYTES && !this.socket.destroyed) {
        const end = LENGTH_BYTES + this.unread.readUInt32BE();
        if (end > MAX_PACKET_BYTES) throw new Error("it does not answer as ZooKeeper does");
        if (this.unread.length < end) return;
        const packet = this.unread.subarray(LENGTH_BYTES, end);
        this.unread = this.unread.subarray(end);
        this.onPacket(new JuteReader(packet));
      }
    } catch (error) {
      this.close((error as Error).message);
    }
  }
}
