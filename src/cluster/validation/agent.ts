import { applyCheckpointed } from "../../resources/operations.js";
import { Resources } from "../../resources/resources.js";
import { validateReservedRoles, validateResources } from "../../resources/validate.js";
import type { AgentInfo, DomainInfo, Resource } from "../../wire/generated/mesos.js";
import { validateId } from "./ids.js";
import { type Problem, quote } from "./problem.js";

export interface DomainPolicy {
  readonly masterDomain: DomainInfo | undefined;
  readonly requireDomain: boolean;
}

/** Like SemVer, but the minor and patch numbers may be left out. */
const VERSION = /^(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;

/** Whether an agent may join. What it already runs is adopted as it is, so that no task is lost to a rule. */
export function validateAgent(
  info: AgentInfo,
  version: string | undefined,
  checkpointed: readonly Resource[] | undefined,
  policy: DomainPolicy,
): Problem {
  return (
    (info.id && validateId("agent_info.id", info.id.value)) ??
    validateAgentResources(info, checkpointed) ??
    (info.id ? undefined : validateNewAgentRoles(info, checkpointed)) ??
    validateVersion(version ?? "") ??
    validateDomain(info.domain, policy)
  );
}

function validateAgentResources(info: AgentInfo, checkpointed: readonly Resource[] | undefined): Problem {
  const problem = validateResources(info.resources);
  if (problem) return `Correct the agent's --resources: ${problem}`;
  const checkpointedProblem = validateResources(checkpointed);
  if (checkpointedProblem) return `In 'checkpointed_resources': ${checkpointedProblem}`;
  // Mesos leaves this to the agent, and its master aborts if the agent got it wrong.
  const total = applyCheckpointed(Resources.fromWire(info.resources), checkpointed);
  return typeof total === "string"
    ? `'checkpointed_resources' do not fit: ${total}; restore the agent's earlier --resources`
    : undefined;
}

/** An agent that has an id may have tasks, so only one without is held to the limits on roles. */
function validateNewAgentRoles(
  { resources = [] }: AgentInfo,
  checkpointed: readonly Resource[] = [],
): Problem {
  const problem = validateReservedRoles([...resources, ...checkpointed]);
  return problem && `Correct the agent's --resources or its reservations: ${problem}`;
}

export function validateVersion(version: string): Problem {
  const [, major, minor = 0, patch = 0, prerelease, build] = VERSION.exec(version) ?? [];
  if (major === undefined || [prerelease, build].some((label) => label?.split(".").includes(""))) {
    return `The agent's 'version' must look like 1.12.0, not ${quote(version)}`;
  }
  const isExactlyFirst = Number(major) === 1 && Number(minor) === 0 && Number(patch) === 0;
  return Number(major) === 0 || (isExactlyFirst && prerelease !== undefined)
    ? `The agent's 'version' is ${quote(version)}; upgrade it to 1.0.0 or later`
    : undefined;
}

function validateDomain(
  domain: DomainInfo | undefined,
  { masterDomain, requireDomain }: DomainPolicy,
): Problem {
  if (domain && !masterDomain) {
    return "The agent has a 'domain', so the master needs a --domain too, to tell whether the agent is remote";
  }
  return !domain && requireDomain
    ? "The master has --require_agent_domain, so start the agent with a --domain"
    : undefined;
}
