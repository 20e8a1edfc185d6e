/** The operator API's SUBSCRIBE, kept up across broken streams and elections. */

import { Call, Event } from "../wire/generated/master.js";
import { encodeAs } from "../wire/media.js";
import { type ConnectionOptions, mediaTypeOf } from "./connection.js";
import type { MasterError } from "./errors.js";
import type { Typed } from "./events.js";
import { MAX_RESPONSE_BYTES } from "./http.js";
import { LeaderWatch, locateLeader } from "./leader.js";
import { openStream } from "./records.js";
import { mayPass, retryAtLeader } from "./retry.js";

/** A Mesos operator event, typed so that checking `type` gives the field that goes with it. */
export type OperatorEvent = Typed<Event>;

export interface EventOptions {
  /** Aborting it ends the events. */
  readonly signal?: AbortSignal;
  /** Called when the stream is lost. The next event is SUBSCRIBED, whose state replaces all that was known. */
  readonly onDisconnected?: (error: MasterError) => void;
}

export async function* operatorEvents(
  connection: ConnectionOptions,
  { signal, onDisconnected }: EventOptions,
): AsyncGenerator<OperatorEvent, void> {
  const left = new AbortController();
  const ended = signal ? AbortSignal.any([left.signal, signal]) : left.signal;
  const body = encodeAs(mediaTypeOf(connection), Call, { type: "SUBSCRIBE" });
  // The first record is the whole state.
  const subscribe = (url: URL, signal: AbortSignal) =>
    openStream(new URL("api/v1", url), connection, Event, {
      body,
      signal,
      maxRecordBytes: MAX_RESPONSE_BYTES,
    });
  try {
    const leader = new LeaderWatch(connection.master, await locateLeader(connection.master, ended), ended);
    let subscription = await subscribe(leader.url, AbortSignal.any([ended, leader.deposed]));
    while (!ended.aborted) {
      const { records, first } = subscription;
      try {
        yield first;
        while (!ended.aborted) yield await records.read();
      } catch (error) {
        records.close();
        if (ended.aborted || !mayPass(error)) throw error;
        onDisconnected?.(error);
        subscription = await retryAtLeader(leader, ended, subscribe);
      }
    }
  } catch (error) {
    if (!ended.aborted) throw error;
  } finally {
    left.abort();
  }
}
