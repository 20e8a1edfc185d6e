/** The reads behind `/metrics/snapshot`, GET_METRICS and `/metrics`. */

import { type Family, gauge, type MetricsView, sample } from "../../cluster/index.js";
import { nowMs } from "../../system/clock.js";
import type { MasterContext } from "../context.js";
import type { Read, Visit } from "../operator/visit.js";
import { processFamilies } from "./process.js";
import { resourceFamilies } from "./resources.js";

export function scrape<Answer>(
  { config, startedMs, meters, peerCounts, events }: MasterContext,
  format: (families: readonly Family[]) => Answer,
): Read<MetricsView, Answer> {
  return {
    take: (snapshot) => snapshot.metrics(config.publishPerFrameworkMetrics, nowMs()),
    show: async ({ families, books, principals }, pacer) =>
      format([
        ...processFamilies(startedMs, "leader"),
        ...meters.families(),
        ...(await resourceFamilies(books, pacer)),
        ...families,
        ...peerCounts.families(principals),
        gauge("operator_subscribers", "Open streams of the operator API.", [
          sample("master/operator_event_stream_subscribers", events.subscriberCount),
        ]),
      ]),
  };
}

export function serveMetrics(
  visit: Visit,
  format: (families: readonly Family[]) => Iterable<string>,
  { contentType, before = "", after = "" }: { contentType: string; before?: string; after?: string },
): Promise<Response> {
  return visit.read(scrape(visit.master, format), contentType, async ({ body, pacer }, parts) => {
    await body.write(before);
    await pacer.each(parts, (part) => body.write(Buffer.from(part)));
    await body.write(after);
  });
}
