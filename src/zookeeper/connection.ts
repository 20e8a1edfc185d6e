import dns from "node:dns";
import { connect, type LookupFunction, type Socket } from "node:net";
import { connect as connectSecurely } from "node:tls";
import { JuteReader, sized } from "./jute.js";
import { readZooKeeperTls } from "./tls.js";

/** A node holds under 1 MB. Only the children of a very crowded one make a longer answer. */
const MAX_PACKET_BYTES = 16 * 1024 * 1024;
const LENGTH_BYTES = 4;

/**
 * One `host:port`, whose name may stand for a whole ensemble. Node keeps the first address that accepts, as a server
 * without a quorum does. So each connection begins with the address that has gone longest without a try.
 */
export class Endpoint {
  /** The name's addresses when it was last looked up, with the latest to be tried at the end. */
  private addresses: dns.LookupAddress[] = [];

  constructor(
    readonly host: string,
    readonly port: number,
    private readonly isSecure = false,
  ) {}

  connect(): Socket {
    const { host, port, lookup } = this;
    const options = { host, port, lookup, noDelay: true, autoSelectFamily: true };
    const socket = this.isSecure
      ? connectSecurely({ ...options, ...readZooKeeperTls() }).setNoDelay()
      : connect(options);
    return socket.on("connectionAttempt", (tried: string) => {
      this.addresses.sort((a, b) => Number(a.address === tried) - Number(b.address === tried));
    });
  }

  private readonly lookup: LookupFunction = (host, options, callback) => {
    dns.lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return callback(error, []);
      const placeOf = (address: string) => this.addresses.findIndex((known) => known.address === address);
      // New ones come first, in a random order, which spreads a cluster's agents over the ensemble.
      this.addresses = found
        .map((each) => ({ ...each, place: placeOf(each.address) + Math.random() }))
        .sort((a, b) => a.place - b.place);
      callback(null, [...this.addresses]);
    });
  };
}

/** One socket to one server, carrying packets that follow their lengths. */
export class Connection {
  /** Resolves with the reason. */
  readonly closed: Promise<string>;
  private readonly socket: Socket;
  private unread: Buffer = Buffer.alloc(0);

  /** @param onPacket If it throws, the connection closes. */
  constructor(
    endpoint: Endpoint,
    private readonly onPacket: (packet: JuteReader) => void,
  ) {
    let reason = "the server closed the connection";
    this.socket = endpoint
      .connect()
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
