import { randomUUID } from "node:crypto";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { HEARTBEAT_INTERVAL_SECONDS, type Outcome } from "../../cluster/index.js";
import type { Logger } from "../../log/logger.js";
import { seats } from "../../wire/crowd.js";
import { Call, Event } from "../../wire/generated/scheduler.js";
import { lastHeader } from "../../wire/server.js";
import type { Loop } from "../loop.js";
import { EventStream } from "./event-stream.js";
import { acceptedMediaType, type Exchange, HttpError, readCall, respondWithOutcome } from "./exchange.js";
import { OVERFLOWED, type StreamQueues } from "./stream-queues.js";

export const STREAM_ID_GIVEN =
  "SUBSCRIBE must not have a 'Mesos-Stream-Id' header. Its answer gives a new one.";

/** The v1 scheduler API: a thin adapter between HTTP and the core's scheduler calls and events. */
export class SchedulerApi {
  private readonly streams = new Map<string, EventStream<Event>>();

  constructor(
    private readonly loop: Loop,
    private readonly log: Logger,
    private readonly queues: StreamQueues,
  ) {}

  async serve(exchange: Exchange): Promise<Response> {
    const call = await readCall(exchange, Call);
    const streamId = lastHeader(exchange.env.incoming, "mesos-stream-id");
    if (call.type === "SUBSCRIBE") return this.subscribe(exchange, call, streamId);
    const outcome = await this.submit(exchange, streamId, call);
    return respondWithOutcome(exchange, outcome);
  }

  send(streamId: string, event: Event): void {
    const stream = this.streams.get(streamId);
    stream?.send(event);
    if (event.type === "SUBSCRIBED")
      stream?.startHeartbeats({ type: "HEARTBEAT" }, HEARTBEAT_INTERVAL_SECONDS * 1000);
  }

  close(streamId: string): void {
    this.streams.get(streamId)?.end();
  }

  private submit(exchange: Exchange, streamId: string | undefined, call: Call): Promise<Outcome> {
    const from = { kind: "http", streamId, principal: exchange.get("principal") } as const;
    return this.loop.submit({ type: "schedulerCall", from, call, bytes: exchange.get("bodyBytes") });
  }

  private async subscribe(
    exchange: Exchange,
    call: Call,
    givenStreamId: string | undefined,
  ): Promise<Response> {
    const mediaType = acceptedMediaType(exchange);
    if (givenStreamId !== undefined) throw new HttpError(400, STREAM_ID_GIVEN);
    const streamId = randomUUID();
    const giveUpSeat = seats.get(exchange.env.incoming.socket)?.keepIfFair();
    const onClosed = (overflowed: boolean) => {
      giveUpSeat?.();
      const name = call.subscribe?.framework_info.name;
      if (overflowed) this.log.warn({ name }, `Closed a scheduler's stream: ${OVERFLOWED}`);
      this.streams.delete(streamId);
      this.loop.post({ type: "streamClosed", streamId });
    };
    const onPace = (isBehind: boolean) => this.loop.post({ type: "streamPace", streamId, isBehind });
    const headers = { "Mesos-Stream-Id": streamId };
    this.streams.set(
      streamId,
      new EventStream(exchange.env.outgoing, {
        type: Event,
        mediaType,
        headers,
        queues: this.queues,
        onPace,
        onClosed,
      }),
    );
    const outcome = await this.submit(exchange, streamId, call);
    return "message" in outcome ? respondWithOutcome(exchange, outcome) : RESPONSE_ALREADY_SENT;
  }
}
