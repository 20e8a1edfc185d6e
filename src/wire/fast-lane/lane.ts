import type { Socket } from "node:net";
import { ByteCollector } from "../bytes.js";
import { TIMED_OUT } from "./answer.js";
import { type PlainHead, PlainParser } from "./parser.js";

/** Node's server costs little beside the work of reading a body this large. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;

/** With this many answers owed, the connection is read no further. One read can add some thousands more. */
const MAX_OWED_ANSWERS = 1024;

export interface LaneLimits {
  readonly maxMessageBytes: number;
  readonly headersTimeoutMs: number;
  readonly requestTimeoutMs: number;
}

/** Gives the text of the response, or does nothing and leaves the request to Node's server. */
export type Route = (body: Buffer) => string | Promise<string> | undefined;

export interface LaneHandlers {
  routeFor(head: PlainHead): Route | undefined;
  /** Is told how much of an unfinished request is held. False closes the connection. */
  mayHold(bytes: number): boolean;
  /** The socket is flowing, and begins with the first request that was not taken. */
  handOver(): void;
}

/**
 * Serves a connection for as long as its requests are plain and are taken, at a fraction of what Node's server
 * costs. From the first that is not, the connection is that server's for good, so refusals have one home.
 */
export class FastLane {
  private readonly parser: PlainParser<Route>;
  private readonly partial = new ByteCollector();
  /** In the order of their requests. */
  private readonly owed: { text: string | undefined }[] = [];
  private neededBytes = 0;
  private partialSinceMs = 0;
  private deadline: NodeJS.Timeout | undefined;
  /** What to do once nothing is owed. When it is set, nothing more is read. */
  private exit: (() => void) | undefined;
  private isFlushDue = false;
  private lateFlush: NodeJS.Immediate | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly limits: LaneLimits,
    private readonly handlers: LaneHandlers,
  ) {
    this.parser = new PlainParser(Math.min(MAX_BODY_BYTES, limits.maxMessageBytes), handlers.routeFor);
    socket.allowHalfOpen = true;
    socket.on("error", () => {}).on("close", () => this.stopTimer());
    socket.on("drain", () => this.flush());
    socket.on("data", this.onData).on("end", this.onEnd).resume();
  }

  private readonly onData = (data: Buffer): void => {
    if (this.partial.length === 0) this.takeAll(data, false);
    else {
      this.partial.append(data);
      if (this.partial.length >= this.neededBytes) this.takeAll(this.partial.take(), true);
    }
    if (!this.handlers.mayHold(this.partial.length) && this.partial.length > 0) this.socket.destroy();
  };

  private readonly onEnd = (): void => {
    this.exit = () => this.socket.end();
    this.flush();
  };

  private takeAll(bytes: Buffer, beganEarlier: boolean): void {
    this.stopTimer();
    // A handler may close the connection, and then nothing more of it may be delivered.
    for (let at = 0; at < bytes.length && !this.socket.destroyed; ) {
      const parsed = this.parser.parse(bytes, at);
      if (parsed.kind === "partial") {
        if (at > 0 || !beganEarlier) this.partialSinceMs = performance.now();
        this.awaitRest(bytes.subarray(at), parsed.neededBytes, parsed.hasHead);
        break;
      }
      if (parsed.kind === "unusual" || !this.take(parsed.route, parsed.body)) {
        this.leave(bytes.subarray(at));
        break;
      }
      at = parsed.end;
    }
    if (this.exit || this.owed.length >= MAX_OWED_ANSWERS) this.flush();
    else if (this.owed[0]?.text !== undefined) this.flushAfterReads();
  }

  private take(route: Route, body: Buffer): boolean {
    const response = route(body);
    if (response === undefined) return false;
    const answer = { text: typeof response === "string" ? response : undefined };
    this.owed.push(answer);
    if (typeof response === "string") return true;
    response.then(
      (text) => {
        answer.text = text;
        this.flushSoon();
      },
      () => this.socket.destroy(),
    );
    return true;
  }

  private awaitRest(start: Buffer, neededBytes: number, hasHead: boolean): void {
    this.partial.append(start);
    this.neededBytes = neededBytes;
    const limitMs = hasHead ? this.limits.requestTimeoutMs : this.limits.headersTimeoutMs;
    const timeOut = () => {
      if (this.owed.length === 0) this.socket.write(TIMED_OUT);
      this.socket.destroy();
    };
    this.deadline = setTimeout(timeOut, Math.max(0, this.partialSinceMs + limitMs - performance.now()));
  }

  private leave(unread: Buffer): void {
    this.socket.pause().off("data", this.onData).off("end", this.onEnd).unshift(unread);
    this.exit = () => {
      this.exit = () => {};
      this.socket.resume();
      this.handlers.handOver();
    };
  }

  /** No peer waits for the answer to a message, so what the messages of this round ask for is begun first. */
  private flushAfterReads(): void {
    this.lateFlush ??= setImmediate(() => {
      this.lateFlush = undefined;
      this.flush();
    });
  }

  /** The answers to pipelined calls are ready together, and leave in one write. */
  private flushSoon(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    process.nextTick(() => this.flush());
  }

  private flush(): void {
    const { socket, owed, exit } = this;
    this.isFlushDue = false;
    if (socket.destroyed) return;
    let ready = "";
    let count = 0;
    for (let text = owed[0]?.text; text !== undefined; text = owed[++count]?.text) ready += text;
    owed.splice(0, count);
    if (count > 0 && socket.writable) socket.write(ready);
    if (exit) {
      if (owed.length === 0 && !socket.destroyed) exit();
    } else if (owed.length >= MAX_OWED_ANSWERS || socket.writableNeedDrain) socket.pause();
    else if (socket.isPaused()) socket.resume();
  }

  private stopTimer(): void {
    clearTimeout(this.deadline);
    this.deadline = undefined;
  }
}
