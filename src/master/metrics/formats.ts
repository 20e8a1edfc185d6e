/** Each format is a run of small parts, so that a large one can be written in slices. */

import type { Family, Labels } from "../../cluster/index.js";
import type { Metric } from "../../wire/generated/mesos.js";
import { stringifyJson } from "../../wire/json.js";

export const PROMETHEUS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export function* mesosMetrics(families: Iterable<Family>): Iterable<Metric> {
  for (const { samples } of families) {
    for (const { key, value } of samples) if (key !== undefined) yield { name: key, value };
  }
}

export function* snapshotJson(families: Iterable<Family>): Iterable<string> {
  let separator = "";
  yield "{";
  for (const { name, value = 0 } of mesosMetrics(families)) {
    // As Mesos writes it. Health checks look for the text `"master/elected":1.0`.
    yield `${separator}${stringifyJson(name)}:${Number.isSafeInteger(value) ? value.toFixed(1) : value}`;
    separator = ",";
  }
  yield "}";
}

export function* prometheusText(families: Iterable<Family>): Iterable<string> {
  for (const { name, type, help, samples } of families) {
    yield `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
    for (const { labels, value, scale = 1, suffix = "" } of samples) {
      if (labels) yield `${name}${suffix}${labelText(labels)} ${value * scale}\n`;
    }
  }
}

function labelText(labels: Labels): string {
  const escaped = (text: string) => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, text]) => `${name}="${escaped(text)}"`);
  return pairs.length === 0 ? "" : `{${pairs.join(",")}}`;
}
