import type { ServerResponse } from "node:http";
import { Event } from "../../wire/generated/executor.js";
import { encodeAs, type MediaType } from "../../wire/media.js";
import { frameRecord } from "../../wire/recordio.js";

/** Mesos's interval. It keeps idle connections known to firewalls. */
export const HEARTBEAT_MS = 30 * 60_000;

/** An executor this far behind has stopped reading. It is cut off, and may subscribe again. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

/** The answer to an executor's SUBSCRIBE. */
export class EventStream {
  constructor(
    private readonly response: ServerResponse,
    private readonly mediaType: MediaType,
  ) {
    response.writeHead(200, { "Content-Type": mediaType });
    const heartbeat = setInterval(() => {
      if (this.isOpen) this.send({ type: "HEARTBEAT" });
      else clearInterval(heartbeat);
    }, HEARTBEAT_MS).unref();
    response.once("close", () => clearInterval(heartbeat));
  }

  get isOpen(): boolean {
    return !this.response.destroyed && !this.response.writableEnded;
  }

  send(event: Event): void {
    if (!this.isOpen) return;
    if (this.response.writableLength > MAX_BACKLOG_BYTES) this.response.destroy();
    else this.response.write(frameRecord(encodeAs(this.mediaType, Event, event)));
  }

  close(): void {
    if (this.isOpen) this.response.end();
  }
}
