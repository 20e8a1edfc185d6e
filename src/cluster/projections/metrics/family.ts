/** Metrics are described once, and written out under Mesos's names or under Prometheus's. */

export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  readonly value: number;
  /** Its name in `/metrics/snapshot`. Without one it is only in `/metrics`. */
  readonly key?: string;
  /** Without these it is only in `/metrics/snapshot`, as totals and ratios are: Prometheus derives them. */
  readonly labels?: Labels;
  /** Takes the value from Mesos's unit to Prometheus's. */
  readonly scale?: number;
  readonly suffix?: "_bucket" | "_sum" | "_count";
}

export interface Family {
  readonly name: string;
  readonly type: "counter" | "gauge" | "histogram";
  readonly help: string;
  readonly samples: Iterable<Sample>;
}

export function gauge(name: string, help: string, samples: Iterable<Sample>): Family {
  return { name: `holdfast_${name}`, type: "gauge", help, samples };
}

export function counter(name: string, help: string, samples: Iterable<Sample>): Family {
  return { name: `holdfast_${name}_total`, type: "counter", help, samples };
}

/** A sample that is in both forms. */
export function sample(key: string, value: number, labels: Labels = {}): Sample {
  return { key, value, labels };
}

/** Mesos counts these two in megabytes. */
export function resourceSample(key: string, resource: string, thousandths: number, labels?: Labels): Sample {
  const scale = resource === "mem" || resource === "disk" ? 2 ** 20 : 1;
  return { key, value: thousandths / 1000, labels: { ...labels, resource }, scale };
}

/** `TASK_GONE_BY_OPERATOR` without `TASK_` is `gone_by_operator`. */
export function shortName(name: string): string {
  return name.replace(/^(TASK|OPERATION|SOURCE|REASON)_/, "").toLowerCase();
}

/** Percent-encodes the characters that Mesos does, so that a name is one segment of the same key. */
export function keySegment(name: string): string {
  return name.replace(/[^\w.*!'()-]/gu, (character) =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}

export const MESOS_RESOURCES: readonly string[] = ["cpus", "mem", "disk", "gpus"];
