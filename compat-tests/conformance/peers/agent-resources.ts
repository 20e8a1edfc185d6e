/** A pretend agent's reservations, volumes, resource provider and operations. */
import { applyOperation, conversionOf, needsCheckpointing } from "../../../src/resources/operations.js";
import { Resources } from "../../../src/resources/resources.js";
import { Offer_Operation, Resource } from "../../../src/wire/generated/mesos.js";
import { fromJsonValue, toJsonValue } from "../../../src/wire/json.js";
import type { Json, JsonObject } from "../../replay/recording.js";
import { at, defined, listAt } from "../resource-text.js";
import { idAt, isEnd, newUuid } from "./agent-work.js";

export const PROVIDER = { value: "p1" };

export const summed = (list: readonly Json[]): Resources =>
  Resources.fromWire(list.map((each) => fromJsonValue(Resource, each)));

export const listOf = (resources: Resources): JsonObject[] =>
  resources.toWire("post-refinement").map((each) => toJsonValue(Resource, each) as JsonObject);

interface Operation {
  readonly request: JsonObject;
  readonly statuses: JsonObject[];
}

export class AgentResources {
  version = { value: newUuid() };
  total = Resources.EMPTY;
  hasProvider = false;
  operations: Operation[] = [];

  get checkpointed(): JsonObject[] {
    return listOf(this.total.filter(needsCheckpointing));
  }

  /** The newest, if no id is given. */
  operation(id?: string): Operation {
    const found = this.operations.findLast(({ request }) =>
      [undefined, idAt(request, "operation_info", "id")].includes(id),
    );
    if (!found) throw new Error(`The agent has no operation ${id ?? ""}`);
    return found;
  }

  /** Gives the message that tells of it. */
  report(
    { request, statuses }: Operation,
    state: string,
    slave_id: Json,
    fields: JsonObject = {},
  ): JsonObject {
    const info = fromJsonValue(Offer_Operation, request.operation_info);
    const isDone = state === "OPERATION_FINISHED" && !isEnd(statuses.at(-1)?.state);
    const total = isDone ? applyOperation(this.total, info) : "";
    const converted = isDone
      ? Resources.sum(conversionOf(info).map((step) => step.converted))
      : Resources.EMPTY;
    if (typeof total !== "string") this.total = total;
    const status = defined({
      state,
      operation_id: at(request, "operation_info", "id"),
      uuid: { value: newUuid() },
      agent_id: slave_id,
      resource_provider_id: at(request, "resource_version_uuid", "resource_provider_id"),
      converted_resources: listOf(converted),
      ...fields,
    });
    statuses.push(status);
    return defined({
      framework_id: request.framework_id,
      operation_uuid: request.operation_uuid,
      slave_id,
      status,
    });
  }

  acknowledge(statusUuid: string): void {
    this.operations = this.operations.filter(
      ({ statuses }) =>
        !statuses.some((status) => isEnd(status.state) && idAt(status, "uuid") === statusUuid),
    );
  }

  /** An `UpdateSlaveMessage`. */
  update(slave_id: Json): JsonObject {
    const listed = (isProviders: boolean) => ({
      operations: this.operations
        .filter(
          ({ request }) => !!at(request, "resource_version_uuid", "resource_provider_id") === isProviders,
        )
        .map(({ request: { framework_id, operation_info: info, operation_uuid: uuid }, statuses }) => {
          const latest_status =
            statuses.at(-1) ?? defined({ state: "OPERATION_PENDING", operation_id: at(info, "id") });
          return defined({ framework_id, agent_id: slave_id, info, uuid, statuses, latest_status });
        }),
    });
    const provider = {
      info: { id: PROVIDER, type: "test", name: "disks" },
      total_resources: listOf(this.total.filter(({ provider_id }) => !!provider_id)),
      operations: listed(true),
      resource_version_uuid: this.version,
    };
    return {
      slave_id,
      update_oversubscribed_resources: false,
      operations: listed(false),
      resource_version_uuid: this.version,
      resource_providers: { providers: this.hasProvider ? [provider] : [] },
    };
  }

  /** For an agent that takes no operations, and is told the result. */
  takeCheckpoint(declared: readonly Json[], message: JsonObject): void {
    this.total = summed(declared).plus(summed(listAt(message, "resources")));
  }
}
