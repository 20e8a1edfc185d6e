import { statfs } from "node:fs/promises";
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseResources } from "../resources/parse.js";
import { Resources } from "../resources/resources.js";
import { fatal } from "../system/errors.js";
import { type AgentInfo, Attribute, DomainInfo, type Resource } from "../wire/generated/mesos.js";
import { equals } from "../wire/protobuf.js";
import type { AgentConfig } from "./flags.js";

const MB = 1024 ** 2;
const GB = 1024 ** 3;

export interface Machine {
  readonly cpus: number;
  readonly memoryBytes: number;
  /** Of the file system that holds the work directory. */
  readonly diskBytes: number;
}

export async function detectMachine(workDir: string): Promise<Machine> {
  const { bsize, blocks } = await statfs(workDir).catch((error: unknown) => {
    throw fatal(`Cannot measure the disk of ${workDir}`, error);
  });
  return {
    cpus: cpus().length || availableParallelism(),
    memoryBytes: totalmem(),
    diskBytes: bsize * blocks,
  };
}

/** What the operator declared, and for each standard resource left out, what Mesos would offer of the machine. */
export function resourcesOf(
  config: Pick<AgentConfig, "resources" | "defaultRole">,
  machine: Machine,
): Resource[] {
  const offeredMb = (totalBytes: number, keptBytes: number) =>
    Math.floor(Math.max(totalBytes - keptBytes, totalBytes / 2) / MB);
  const declared = parseResources(config.resources ?? "", config.defaultRole);
  const detected = Object.entries({
    cpus: machine.cpus,
    mem: offeredMb(machine.memoryBytes, GB),
    disk: offeredMb(machine.diskBytes, 5 * GB),
    ports: "[31000-32000]",
  })
    .filter(([name]) => !declared.some((resource) => resource.name === name))
    .flatMap(([name, value]) => parseResources(`${name}:${value}`, config.defaultRole));
  return Resources.fromWire([...declared, ...detected]).toWire("pre-refinement");
}

/** The change since the last run that `policy` does not allow an agent that keeps its id, if there is one. */
export function forbiddenChange(
  before: AgentInfo,
  now: AgentInfo,
  policy: AgentConfig["reconfigurationPolicy"],
): string | undefined {
  if (before.hostname !== now.hostname)
    return `its hostname changed from ${before.hostname} to ${now.hostname}`;
  if (before.port !== now.port) return `its port changed from ${before.port} to ${now.port}`;
  const isAllowed = (covers: (a: AgentInfo, b: AgentInfo) => boolean) =>
    covers(now, before) && (policy === "additive" || covers(before, now));
  if (!isAllowed(coversResources)) {
    return `its resources changed from ${Resources.fromWire(before.resources)} to ${Resources.fromWire(now.resources)}`;
  }
  if (!isAllowed(coversAttributes)) return "its attributes changed";
  return isAllowed(coversDomain) ? undefined : "its domain changed";
}

function coversResources(a: AgentInfo, b: AgentInfo): boolean {
  return Resources.fromWire(a.resources).contains(Resources.fromWire(b.resources));
}

function coversDomain(a: AgentInfo, b: AgentInfo): boolean {
  return b.domain === undefined || (a.domain !== undefined && equals(DomainInfo, a.domain, b.domain));
}

function coversAttributes(a: AgentInfo, b: AgentInfo): boolean {
  const asResources = ({ ranges }: Attribute) =>
    Resources.fromWire([{ name: "range", type: "RANGES", ranges }]);
  const covers = (wider: Attribute, other: Attribute) =>
    wider.type === "RANGES" && other.type === "RANGES"
      ? wider.name === other.name && asResources(wider).contains(asResources(other))
      : equals(Attribute, wider, other);
  return (b.attributes ?? []).every((other) => a.attributes?.some((wider) => covers(wider, other)));
}
