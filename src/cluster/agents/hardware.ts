/** What the master makes of the lists in which an agent describes itself. Each is made once for each kind of machine. */
import { convertResources } from "../../resources/format.js";
import { remembered } from "../../resources/remembered.js";
import { Resources } from "../../resources/resources.js";
import { validateResources } from "../../resources/validate.js";
import type {
  AgentInfo,
  AgentInfo_Capability,
  AgentInfo_Capability_Type,
  Resource,
} from "../../wire/generated/mesos.js";
import { fixed } from "../../wire/protobuf.js";

type Capabilities = ReadonlySet<AgentInfo_Capability_Type>;

const NONE: readonly never[] = [];

const readDeclared = remembered((list: readonly Resource[]) => ({
  problem: validateResources(list),
  resources: Resources.fromWire(list),
  list: fixed(convertResources(list, "post-refinement")),
}));

/** The agent's `--resources`: what is wrong with them, their sum, and the list in the newest format. */
export function declaredResources({ resources = NONE }: AgentInfo): ReturnType<typeof readDeclared> {
  return readDeclared(resources);
}

const readCapabilities = remembered(
  (list: readonly AgentInfo_Capability[]): Capabilities => new Set(list.flatMap(({ type }) => type ?? [])),
);

export function capabilitiesIn(list: readonly AgentInfo_Capability[] = NONE): Capabilities {
  return readCapabilities(list);
}

export const listOfCapabilities = remembered((capabilities: Capabilities): readonly AgentInfo_Capability[] =>
  fixed(Array.from(capabilities, (type) => ({ type }))),
);

export const listOfTotal = remembered((total: Resources): readonly Resource[] =>
  fixed(total.toWire("post-refinement")),
);

export const totalIn = remembered((list: readonly Resource[]) => Resources.fromWire(list));

export const textOfTotal = remembered((total: Resources) => String(total));
