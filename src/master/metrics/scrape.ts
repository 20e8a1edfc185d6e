/** The reads behind `/metrics/snapshot`, GET_METRICS and `/metrics`. */

import { type Family, gauge, type MetricsView, Recovery, Sight, sample } from "../../cluster/index.js";
import { NO_REGISTRY } from "../../registry/registry.js";
import { nowMs } from "../../system/clock.js";
import type { MasterContext, ProcessContext } from "../context.js";
import { Pacer } from "../operator/output/pacer.js";
import type { Read, Visit } from "../operator/visit.js";
import { MeteredCluster } from "./meters.js";
import { PeerCounts } from "./peers.js";
import { processFamilies } from "./process.js";
import { resourceFamilies } from "./resources.js";

export function scrape<Answer>(
  { config, startedMs, standing, meters, peerCounts, events, wrongSecrets }: MasterContext,
  format: (families: readonly Family[]) => Answer,
): Read<MetricsView, Answer> {
  return {
    take: (snapshot) => snapshot.metrics(config.publishPerFrameworkMetrics, nowMs()),
    show: async (view, pacer) =>
      format([
        ...processFamilies(startedMs, standing()),
        wrongSecrets.family(),
        ...meters.families(),
        ...(await clusterFamilies(view, peerCounts, events.subscriberCount, pacer)),
      ]),
  };
}

/** Those of an empty cluster. A Mesos standby has them, and collectors that read every master fail without. */
export async function idleFamilies({ config, info }: ProcessContext): Promise<Family[]> {
  const cluster = new MeteredCluster(
    Recovery.of({ ...config, weights: undefined }, info, [], nowMs()),
    NO_REGISTRY,
    nowMs(),
  );
  const view = cluster.snapshot(new Sight(config.acls, undefined)).metrics(false, nowMs());
  const families = await clusterFamilies(view, new PeerCounts(), 0, new Pacer());
  return [...families, ...cluster.families().filter(({ name }) => name.includes("allocation"))];
}

async function clusterFamilies(
  { families, books, principals }: MetricsView,
  peerCounts: PeerCounts,
  subscriberCount: number,
  pacer: Pacer,
): Promise<Family[]> {
  return [
    ...(await resourceFamilies(books, pacer)),
    ...families,
    ...peerCounts.families(principals),
    gauge("operator_subscribers", "Open streams of the operator API.", [
      sample("master/operator_event_stream_subscribers", subscriberCount),
    ]),
  ];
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
