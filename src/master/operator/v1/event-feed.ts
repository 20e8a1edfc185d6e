/** Sends each change of the cluster to the subscribers of the operator API. */

import type { ServerResponse } from "node:http";
import { type OperatorEventEffect, type Sight, visibleEvent } from "../../../cluster/index.js";
import type { Logger } from "../../../log/logger.js";
import { Event } from "../../../wire/generated/master.js";
import type { MediaType } from "../../../wire/media.js";
import { EventStream, recordOf } from "../../http/event-stream.js";
import { OVERFLOWED, type SharedRecord, type StreamQueues } from "../../http/stream-queues.js";
import type { Loop } from "../../loop.js";

interface Subscriber {
  readonly response: ServerResponse;
  readonly stream: EventStream<Event>;
  readonly mediaType: MediaType;
  readonly sight: Sight;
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
    private readonly queues: StreamQueues,
  ) {}

  get subscriberCount(): number {
    return this.subscribers.size;
  }

  /** Subscribers that see the event unchanged share one encoding of it. */
  publish(effect: OperatorEventEffect): void {
    const shared: Partial<Record<MediaType, SharedRecord>> = {};
    for (const { stream, mediaType, sight, snapshotSequence } of this.subscribers) {
      const event = effect.sequence > snapshotSequence ? visibleEvent(sight, effect) : undefined;
      if (event === effect.event) {
        shared[mediaType] ??= recordOf(mediaType, Event, event);
        stream.sendRecord(shared[mediaType]);
      } else if (event) stream.send(event);
    }
  }

  /** Its stream is paused, for the caller to send it a snapshot first. */
  add(response: ServerResponse, mediaType: MediaType, sight: Sight): Subscriber {
    const { remoteAddress } = response.req.socket;
    const onClosed = (overflowed: boolean) => {
      if (overflowed) this.log.warn({ remoteAddress }, `Closed an operator's stream: ${OVERFLOWED}`);
      this.subscribers.delete(subscriber);
      if (this.subscribers.size === 0) this.loop.post({ type: "audience", isPresent: false });
    };
    const stream = new EventStream(response, {
      type: Event,
      mediaType,
      headers: {},
      queues: this.queues,
      onClosed,
    });
    const subscriber = { response, stream, mediaType, sight, snapshotSequence: Number.POSITIVE_INFINITY };
    stream.pause();
    this.subscribers.add(subscriber);
    this.loop.post({ type: "audience", isPresent: true });
    this.closeOldestIfOverLimit();
    return subscriber;
  }

  /** A stream is judged only when it begins, so after new rules each reader must subscribe again. */
  closeAll(): void {
    for (const { response } of this.subscribers) response.destroy();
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
