/** What an agent says that it has. */

import type { Kind } from "../../../resources/kind.js";
import { applyCheckpointed, needsCheckpointing } from "../../../resources/operations.js";
import { Resources } from "../../../resources/resources.js";
import type { UpdateSlaveMessage } from "../../../wire/generated/internal.js";
import type { AgentInfo, Resource } from "../../../wire/generated/mesos.js";
import { providersChanged, resourceVersionChanged } from "../../model/agent.js";
import type { Agent, Provider } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { rescindOffers } from "../offers/rescind.js";
import { setTotal } from "./availability.js";
import { send } from "./link.js";

/** The agent's own resources, with its reservations and volumes, or why those do not fit them. */
export function ownResources(
  info: AgentInfo,
  checkpointed: readonly Resource[] | undefined,
): Resources | string {
  return applyCheckpointed(Resources.fromWire(info.resources), checkpointed);
}

const isProvided = ({ template }: Kind): boolean => !!template.provider_id;

const isRevocable = ({ revocable }: Kind): boolean => revocable;

const isOwn = (kind: Kind): boolean => !isProvided(kind) && !kind.revocable;

export function setOwnResources(state: State, agent: Agent, own: Resources): void {
  setTotal(state, agent, own.plus(agent.total.filterKinds((kind) => !isOwn(kind))));
}

/** An agent without RESOURCE_PROVIDER takes no operations. The master tells it the result instead. */
export function sendCheckpointedResources(state: State, agent: Agent): void {
  const format = agent.profile.capabilities.has("RESERVATION_REFINEMENT")
    ? "post-refinement"
    : "pre-refinement";
  const resources = agent.total.filter(needsCheckpointing).toWire(format);
  send(state, agent, { name: "checkpointResources", body: { resources } });
}

/** Takes an agent's news of its revocable resources and its resource providers. */
export function takeResourceUpdate(state: State, agent: Agent, message: UpdateSlaveMessage): void {
  const before = agent.total;
  const revocable =
    message.update_oversubscribed_resources === false
      ? before.filterKinds((kind) => kind.revocable && !isProvided(kind))
      : Resources.fromWire(message.oversubscribed_resources).revocable();
  const provided = message.resource_providers
    ? takeProviders(state, agent, message.resource_providers)
    : before.filterKinds(isProvided);
  if (message.resource_version_uuid) resourceVersionChanged(state, agent, message.resource_version_uuid);

  const total = before.filterKinds(isOwn).plus(revocable).plus(provided);
  if (total.equals(before)) return;
  // The offers that hold any resources of a sort that has changed are made afresh.
  for (const isOfSort of [isRevocable, isProvided]) {
    if (total.filterKinds(isOfSort).equals(before.filterKinds(isOfSort))) continue;
    rescindOffers(
      state,
      agent.offers,
      ({ allocation }) => !allocation.resources.filterKinds(isOfSort).isEmpty,
    );
  }
  setTotal(state, agent, total);
}

/** Returns what they provide. */
function takeProviders(
  state: State,
  agent: Agent,
  { providers: listed = [] }: NonNullable<UpdateSlaveMessage["resource_providers"]>,
): Resources {
  const providers = new Map<string, Provider>();
  for (const { info, resource_version_uuid: resourceVersion } of listed) {
    if (info?.id) providers.set(info.id.value, { info, resourceVersion });
  }
  providersChanged(state, agent, providers);
  const all = listed.flatMap((each) => each.total_resources ?? []);
  return Resources.fromWire(
    all.filter(({ provider_id }) => !!provider_id && providers.has(provider_id.value)),
  );
}
