import { HEARTBEAT_INTERVAL_SECONDS } from "../../../cluster/index.js";
import { Event, type Event_Subscribed } from "../../../wire/generated/master.js";
import type { MediaType } from "../../../wire/media.js";
import { Pieces } from "../output/pieces.js";
import { writeFirstRecord } from "../output/write-record.js";
import type { Visit } from "../visit.js";
import { getState } from "./state.js";

/** SUBSCRIBE: the cluster as it is, and then each change to it. */
export async function subscribe(visit: Visit, mediaType: MediaType): Promise<Response> {
  const subscriber = visit.master.events.add(visit.exchange.env.outgoing, mediaType, visit.sight);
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
