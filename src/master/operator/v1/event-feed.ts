/** SUBSCRIBE: the cluster as it is, and then each change to it. */

import type { ServerResponse } from "node:http";
import type { OperatorEventEffect } from "../../../cluster/effects.js";
import { HEARTBEAT_INTERVAL_SECONDS } from "../../../cluster/frameworks/subscription.js";
import type { Logger } from "../../../log/logger.js";
import { Event, type Event_Subscribed } from "../../../wire/generated/master.js";
import { encodeAs, type MediaType } from "../../../wire/media.js";
import { frameRecord } from "../../../wire/recordio.js";
import { EventStream, MAX_QUEUED_BYTES } from "../../http/event-stream.js";
import type { Loop } from "../../loop.js";
import { Pieces } from "../output/pieces.js";
import { writeFirstRecord } from "../output/write-record.js";
import { visibleEvent } from "../view/visible.js";
import type { Visit } from "../visit.js";
import { getState } from "./state.js";

/** What one subscriber may see of an event: all of it, a trimmed copy, or nothing. */
type EventFilter = (effect: OperatorEventEffect) => Event | undefined;

interface Subscriber {
  readonly response: ServerResponse;
  readonly stream: EventStream<Event>;
  readonly mediaType: MediaType;
  readonly filter: EventFilter;
  /** Its snapshot shows every event up to this one. Until that is taken, it will show them all. */
  snapshotSequence: number;
}

export class EventFeed {
  /** Oldest first. */
  private readonly subscribers = new Set<Subscriber>();

  constructor(
    private readonly loop: Pick<Loop, "post">,
    private readonly log: Pick<Logger, "warn">,
    private readonly maxSubscribers: number,
  ) {}

  get subscriberCount(): number {
    return this.subscribers.size;
  }

  async subscribe(visit: Visit, mediaType: MediaType): Promise<Response> {
    const { sight } = visit;
    const filter: EventFilter = (effect) => visibleEvent(sight, effect);
    const subscriber = this.add(visit.exchange.env.outgoing, mediaType, filter);
    const response = await visit.read(
      {
        take: (snapshot) => {
          subscriber.snapshotSequence = snapshot.lastEventSequence;
          return snapshot.cluster();
        },
        show: (cluster, pacer) =>
          new Pieces<Event>({
            type: "SUBSCRIBED",
            subscribed: new Pieces<Event_Subscribed>({
              get_state: getState(cluster, pacer),
              heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
            }),
          }),
      },
      mediaType,
      (output, event) => writeFirstRecord(output, mediaType, event, Event),
    );
    subscriber.stream.resume();
    subscriber.stream.startHeartbeats({ type: "HEARTBEAT" }, HEARTBEAT_INTERVAL_SECONDS * 1000);
    return response;
  }

  /** Subscribers that see the event unchanged share one encoding of it. */
  publish(effect: OperatorEventEffect): void {
    const shared: Partial<Record<MediaType, Uint8Array>> = {};
    for (const { stream, mediaType, filter, snapshotSequence } of this.subscribers) {
      const event = effect.sequence > snapshotSequence ? filter(effect) : undefined;
      if (event === effect.event) {
        shared[mediaType] ??= frameRecord(encodeAs(mediaType, Event, event));
        stream.sendRecord(shared[mediaType]);
      } else if (event) stream.send(event);
    }
  }

  private add(response: ServerResponse, mediaType: MediaType, filter: EventFilter): Subscriber {
    const { remoteAddress } = response.req.socket;
    const onClosed = (overflowed: boolean) => {
      if (overflowed)
        this.log.warn({ remoteAddress }, `Closed the stream of an operator ${MAX_QUEUED_BYTES} bytes behind`);
      this.subscribers.delete(subscriber);
      if (this.subscribers.size === 0) this.loop.post({ type: "audience", isPresent: false });
    };
    const stream = new EventStream(response, { type: Event, mediaType, headers: {}, onClosed });
    const subscriber = { response, stream, mediaType, filter, snapshotSequence: Number.POSITIVE_INFINITY };
    stream.pause();
    this.subscribers.add(subscriber);
    this.loop.post({ type: "audience", isPresent: true });
    this.closeOldestIfOverLimit();
    return subscriber;
  }

  /** As in Mesos: the oldest is the likeliest to be a connection that a proxy has forgotten to close. */
  private closeOldestIfOverLimit(): void {
    const [oldest] = this.subscribers;
    if (!oldest || this.subscribers.size <= this.maxSubscribers) return;
    this.log.warn(
      { remoteAddress: oldest.response.req.socket.remoteAddress },
      "Closed the oldest operator's stream, to stay within --max_operator_event_stream_subscribers",
    );
    this.subscribers.delete(oldest);
    oldest.stream.end();
  }
}
