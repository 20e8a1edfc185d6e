/** The operator API's SUBSCRIBE, kept up across broken streams and elections. */

import type { Credential } from "../flags/credentials.js";
import { Call, Event } from "../wire/generated/master.js";
import { encodeAs, type MediaType } from "../wire/media.js";
import type { MasterError } from "./errors.js";
import { isKnownEvent, type Typed } from "./events.js";
import { MAX_RESPONSE_BYTES, send } from "./http.js";
import { isThroughZooKeeper, LeaderWatch, locateLeader } from "./leader.js";
import { RecordStream } from "./records.js";
import { mayPass, pauseBeforeRetry } from "./retry.js";

/** A Mesos operator event, typed so that checking `type` gives the field that goes with it. */
export type OperatorEvent = Typed<Event>;

export interface EventOptions {
  /** Aborting it ends the events. */
  readonly signal?: AbortSignal;
  /** Called when the stream is lost. The next event is SUBSCRIBED, whose state replaces all that was known. */
  readonly onDisconnected?: (error: MasterError) => void;
}

export interface Connection {
  readonly master: string;
  readonly mediaType: MediaType;
  readonly credential: Credential | undefined;
}

export async function* operatorEvents(
  connection: Connection,
  { signal, onDisconnected }: EventOptions,
): AsyncGenerator<OperatorEvent, void> {
  const left = new AbortController();
  const ended = signal ? AbortSignal.any([left.signal, signal]) : left.signal;
  try {
    const { url, info } = await locateLeader(connection.master, ended);
    const leader = new LeaderWatch(connection.master, url, info, ended);
    let subscription = await subscribe(connection, url, AbortSignal.any([ended, leader.deposed]));
    while (!ended.aborted) {
      const { stream, first } = subscription;
      try {
        yield first;
        while (!ended.aborted) yield await stream.read(isKnownEvent);
      } catch (error) {
        stream.close();
        if (ended.aborted || !mayPass(error)) throw error;
        onDisconnected?.(error);
        subscription = await resubscribe(connection, leader, ended);
      }
    }
  } catch (error) {
    if (!ended.aborted) throw error;
  } finally {
    left.abort();
  }
}

async function resubscribe(connection: Connection, leader: LeaderWatch, ended: AbortSignal) {
  for (let failures = 0; ; failures++) {
    const { url, deposed } = leader;
    const signal = AbortSignal.any([ended, deposed]);
    try {
      await pauseBeforeRetry(failures, signal);
      return await subscribe(connection, url, signal);
    } catch (error) {
      if (ended.aborted || !(deposed.aborted || mayPass(error))) throw error;
      if (deposed.aborted) failures = -1;
    }
  }
}

async function subscribe({ master, mediaType, credential }: Connection, url: URL, signal: AbortSignal) {
  const reply = await send(new URL("api/v1", url), {
    headers: { "content-type": mediaType, accept: mediaType },
    body: encodeAs(mediaType, Call, { type: "SUBSCRIBE" }),
    signal,
    credential,
    isStream: true,
    isElected: isThroughZooKeeper(master),
  });
  // The first record is the whole state.
  const stream = new RecordStream(reply, mediaType, Event, MAX_RESPONSE_BYTES);
  try {
    // A stream that breaks before that is a failed attempt, after which the pauses must grow.
    return { stream, first: await stream.read(isKnownEvent) };
  } catch (error) {
    stream.close();
    throw error;
  }
}
