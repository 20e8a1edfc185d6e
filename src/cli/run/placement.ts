/** Which offers will do, and what to take from one. */
import { isRevocable } from "../../resources/format.js";
import { Quantities } from "../../resources/quantities.js";
import { normalizeRanges, type Range, rangesContain } from "../../resources/ranges.js";
import { fromThousandths, toThousandths } from "../../resources/scalars.js";
import { summarizeAttributes } from "../../resources/summary.js";
import type { Offer, Resource } from "../../wire/generated/mesos.js";
import type { AttributeConstraint, OfferConstraints } from "../../wire/generated/scheduler.js";
import type { RunConfig } from "./flags.js";

type Needs = Pick<RunConfig, "cpus" | "memMb"> & Partial<Pick<RunConfig, "diskMb" | "gpus" | "ports">>;
type Place = Partial<Pick<RunConfig, "agent" | "attributes">>;

export interface Claim {
  readonly resources: readonly Resource[];
  /** In the order of `--ports`. */
  readonly ports: readonly number[];
}

export function wantedBy({ cpus, memMb, diskMb = 0, gpus = 0, ports = [] }: Needs): Quantities {
  const amounts = Object.entries({ cpus, mem: memMb, disk: diskMb, gpus, ports: ports.length });
  return Quantities.of(
    amounts.filter(([, amount]) => amount > 0).map(([name, amount]) => [name, toThousandths(amount)]),
  );
}

/** The part of an offer that covers the needs, which may lie in several reservations, if it has enough. */
export function takeFrom(offer: Pick<Offer, "resources">, needs: Needs): Claim | undefined {
  // A volume or a separate disk is no room for a sandbox.
  const usable = (offer.resources ?? []).filter((resource) => !isRevocable(resource) && !resource.disk);
  const ports = choosePorts(normalizeRanges(usable.flatMap(portsIn)), needs.ports ?? []);
  if (ports === undefined) return undefined;

  const resources: Resource[] = [];
  let missing = wantedBy({ ...needs, ports: [] });
  for (const resource of usable) {
    const range = ports.map(rangeOf).filter((port) => rangesContain(portsIn(resource), [port]));
    if (range.length > 0) resources.push({ ...resource, ranges: { range: normalizeRanges(range) } });
    const amount = Math.min(missing.get(resource.name), toThousandths(resource.scalar?.value ?? 0));
    if (amount === 0) continue;
    resources.push({ ...resource, scalar: { value: fromThousandths(amount) } });
    missing = missing.minus(Quantities.of([[resource.name, amount]]));
  }
  return missing.isEmpty ? { resources, ports } : undefined;
}

const rangeOf = (port: number): Range => ({ begin: port, end: port });

function portsIn({ name, ranges }: Resource): readonly Range[] {
  const listed = (name === "ports" && ranges?.range) || [];
  return normalizeRanges(listed.map(({ begin, end }) => ({ begin: Number(begin), end: Number(end) })));
}

function choosePorts(offered: readonly Range[], wanted: readonly (number | "any")[]): number[] | undefined {
  const spare: number[] = [];
  for (const { begin, end } of offered)
    for (let port = begin; port <= end && spare.length < wanted.length; port++)
      if (!wanted.includes(port)) spare.push(port);
  const chosen = wanted.flatMap((port) =>
    port === "any" ? spare.splice(0, 1) : rangesContain(offered, [rangeOf(port)]) ? port : [],
  );
  return chosen.length === wanted.length ? chosen : undefined;
}

export function isInPlace(
  offer: Pick<Offer, "agent_id" | "hostname" | "url" | "attributes">,
  { agent, attributes = [] }: Place,
): boolean {
  const { ip, port } = offer.url?.address ?? {};
  const own = summarizeAttributes(offer.attributes);
  // An agent reads `level:2.0` as a number.
  const has = (name: string, value: string) => own[name] === value || own[name] === Number(value);
  return (
    (agent === undefined || [offer.agent_id.value, offer.hostname, `${ip}:${port}`].includes(agent)) &&
    attributes.every(({ name, value }) => has(name, value))
  );
}

/** As much of `isInPlace` as a master can test. It then offers, and explains, only the agents that may do. */
export function constraintsFor(
  { role, attributes = [] }: RunConfig,
  hostname: string | undefined,
): OfferConstraints | undefined {
  const equals = (selector: AttributeConstraint["selector"], value: string) => ({
    selector,
    predicate: { text_equals: { value } },
  });
  const attribute_constraints = [
    ...attributes.map(({ name, value }) => equals({ attribute_name: name }, value)),
    ...(hostname === undefined ? [] : [equals({ pseudoattribute_type: "HOSTNAME" }, hostname)]),
  ];
  if (attribute_constraints.length === 0) return undefined;
  return { role_constraints: new Map([[role, { groups: [{ attribute_constraints }] }]]) };
}

/** Follows "an offer of cpus:1". */
export function describePlace({ agent, attributes = [], ports = [] }: RunConfig): string {
  const traits = [
    ...attributes.map(({ name, value }) => `${name}:${value}`),
    ...ports.filter((port) => port !== "any").map((port) => `port ${port}`),
  ];
  return (
    (agent === undefined ? "" : ` on ${agent}`) + (traits.length > 0 ? ` with ${traits.join(", ")}` : "")
  );
}
