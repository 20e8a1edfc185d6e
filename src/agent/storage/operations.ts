import { randomUUID } from "node:crypto";
import { applyCheckpointed, needsCheckpointing } from "../../resources/operations.js";
import { Resources } from "../../resources/resources.js";
import { describeError, FatalError } from "../../system/errors.js";
import type { ResourcesRecord } from "../../wire/generated/checkpoint.js";
import type * as internal from "../../wire/generated/internal.js";
import type { Operation, OperationState, Resource, UUID } from "../../wire/generated/mesos.js";
import { parseUuid } from "../../wire/uuid.js";
import type { AgentContext } from "../context.js";
import type { Outbox } from "../outbox.js";
import { UpdateStream } from "../tasks/update-stream.js";
import { checkpointedOf, outcomeOf } from "./conversion.js";

/** All share one file. Past this many the oldest status is no longer repeated; its effect stays. */
const MAX_UNACKNOWLEDGED = 1000;

export interface OperationsHost extends AgentContext {
  readonly outbox: Outbox;
  resourcesInUse(): readonly Resource[];
  /** Has the master read the agent's resources afresh. */
  correctMaster(): void;
}

interface Entry {
  operation: Operation;
  /** Repeats the last status, once there is one. */
  updates?: UpdateStream<{ readonly uuid?: Uint8Array }>;
}

const newUuid = (): UUID => ({ value: parseUuid(randomUUID()) });
const keyOf = ({ value }: UUID) => Buffer.from(value).toString("hex");

/** The agent's reservations and volumes, the operations that change them, and the statuses of those. */
export class Operations {
  /** Changes whenever the master's idea of the resources may be wrong, so that what it based on that is dropped. */
  version = newUuid();
  private readonly declared: Resources;
  private total: Resources;
  private readonly entries = new Map<string, Entry>();
  private readonly doomed: Set<Resource>;
  private readonly deletions = new Set<Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    record: ResourcesRecord,
    private readonly host: OperationsHost,
  ) {
    const { id, resources } = host.info();
    this.declared = Resources.fromWire(resources);
    const total = applyCheckpointed(this.declared, record.resources);
    if (typeof total === "string") {
      throw new FatalError(
        `This agent's reservations and volumes do not fit its resources: ${total}. Restore --resources, or delete checkpoints/resources in --work_dir to forget them.`,
      );
    }
    this.total = total;
    this.doomed = new Set(record.doomed_volumes);
    for (const operation of record.operations ?? []) {
      if (operation.agent_id?.value === id?.value) this.entries.set(keyOf(operation.uuid), { operation });
    }
  }

  get checkpointed(): Resource[] {
    return checkpointedOf(this.total);
  }

  get unacknowledged(): Operation[] {
    return [...this.entries.values()].map(({ operation }) => operation);
  }

  /** Goes on with the deletions that the last agent left unfinished. */
  recover(): void {
    const entries = [...this.entries.values()];
    const isPending = ({ operation }: Entry) => operation.latest_status.state === "OPERATION_PENDING";
    for (const entry of entries) if (!isPending(entry)) this.announce(entry);
    if (this.doomed.size > 0 || entries.some(isPending))
      this.deleteData([...this.doomed], entries.filter(isPending));
  }

  isCurrent({ resource_provider_id, uuid }: internal.ResourceVersionUUID): boolean {
    return resource_provider_id === undefined && keyOf(uuid) === keyOf(this.version);
  }

  /** A reservation, volume or provided resource among `resources` that this agent does not have, if there is one. */
  findUnknown(resources: readonly Resource[]): Resources | undefined {
    const needed = resources
      .filter((resource) => resource.provider_id || needsCheckpointing(resource))
      .map((resource) => Resources.fromWire([resource]));
    return needed.find((resource) => !this.total.contains(resource));
  }

  apply(message: internal.ApplyOperationMessage): void {
    const { framework_id, operation_info: info, operation_uuid: uuid, resource_version_uuid } = message;
    const { volumes, resourcesInUse } = this.host;
    const { id: agent_id } = this.host.info();
    if (agent_id === undefined || this.closing.signal.aborted || this.entries.has(keyOf(uuid))) return;
    const latest_status = { state: "OPERATION_PENDING", operation_id: info.id, agent_id } as const;
    const entry = { operation: { framework_id, agent_id, info, uuid, latest_status } };
    this.add(entry);
    if (!this.isCurrent(resource_version_uuid)) {
      this.reject(entry, "OPERATION_DROPPED", "The agent's resources have changed since the offer");
      return;
    }
    try {
      const holdings = { declared: this.declared, total: this.total, inUse: resourcesInUse(), volumes };
      const { total, created, destroyed } = outcomeOf(info, holdings);
      for (const volume of created) volumes.create(volume);
      this.total = total;
      if (destroyed.length > 0) this.deleteData(destroyed, [entry]);
      else this.conclude(entry, "OPERATION_FINISHED");
    } catch (error) {
      const why = `Cannot apply ${info.type ?? "the operation"}: ${describeError(error)}`;
      this.reject(entry, "OPERATION_FAILED", why);
    }
  }

  acknowledge({ operation_uuid, status_uuid }: internal.AcknowledgeOperationStatusMessage): void {
    const key = keyOf(operation_uuid);
    if (!this.entries.get(key)?.updates?.acknowledge(status_uuid.value)) return;
    this.entries.delete(key);
    this.save();
  }

  /** The master asks by uuid about operations that it misses, and by id on behalf of a framework. */
  reconcile({ framework_id, operations = [] }: internal.ReconcileOperationsMessage): void {
    const { outbox, info } = this.host;
    const { id: agent_id } = info();
    for (const { operation_uuid, operation_id, resource_provider_id } of operations) {
      const isAskedFor = (each: Operation) =>
        each.framework_id?.value === framework_id?.value && each.info.id?.value === operation_id?.value;
      const known = operation_uuid
        ? this.entries.get(keyOf(operation_uuid))?.operation
        : this.unacknowledged.find(isAskedFor);
      if (known && !framework_id) continue;
      const state = framework_id ? "OPERATION_UNKNOWN" : "OPERATION_DROPPED";
      const status = known?.latest_status ?? { state, operation_id, agent_id, resource_provider_id };
      outbox.sendOperationStatus({ framework_id, operation_uuid, status: { ...status, uuid: undefined } });
    }
  }

  resume(): void {
    for (const { updates } of this.entries.values()) updates?.resend();
  }

  /** A deletion that is cut short is finished by the next agent. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.deletions);
    for (const { updates } of this.entries.values()) updates?.pause();
  }

  private add(entry: Entry): void {
    this.entries.set(keyOf(entry.operation.uuid), entry);
    for (const [key, { updates }] of this.entries) {
      if (this.entries.size <= MAX_UNACKNOWLEDGED) break;
      updates?.pause();
      if (updates) this.entries.delete(key);
    }
  }

  /** The decision is on disk before any data goes, and the operations end only when all of it is gone. */
  private deleteData(destroyed: readonly Resource[], waiting: readonly Entry[]): void {
    const { store, volumes, log } = this.host;
    for (const volume of destroyed) this.doomed.add(volume);
    this.save();
    const deleteOne = async (volume: Resource) => {
      await volumes.delete(volume, store.durable(), this.closing.signal);
      // An earlier failure to delete the same directory is mended too, and must not be retried on new data.
      const directory = volumes.directoryOf(volume);
      for (const each of this.doomed) {
        if (volumes.directoryOf(each) === directory) this.doomed.delete(each);
        if (each === volume) break;
      }
      this.save();
    };
    const deletion = Promise.allSettled(destroyed.map(deleteOne)).then((results) => {
      this.deletions.delete(deletion);
      if (this.closing.signal.aborted) return;
      const failure = results.find((result) => result.status === "rejected");
      const message =
        failure &&
        `The volume is destroyed, but its data stays until the agent can delete it at a restart: ${describeError(failure.reason)}`;
      if (message) log.error(message);
      for (const entry of waiting)
        this.conclude(entry, failure ? "OPERATION_FAILED" : "OPERATION_FINISHED", message);
    });
    this.deletions.add(deletion);
  }

  /** Masters apply an operation as they send it, so after a failure their books are wrong. */
  private reject(entry: Entry, state: OperationState, message: string): void {
    this.host.log.warn({ operation: entry.operation.info.id?.value }, message);
    if (state === "OPERATION_FAILED") this.version = newUuid();
    this.conclude(entry, state, message);
    this.host.correctMaster();
  }

  private conclude(entry: Entry, state: OperationState, message?: string): void {
    const status = { ...entry.operation.latest_status, state, message, uuid: newUuid() };
    entry.operation = { ...entry.operation, latest_status: status, statuses: [status] };
    this.save();
    this.announce(entry);
  }

  private announce(entry: Entry): void {
    const { framework_id, uuid: operation_uuid, latest_status: status } = entry.operation;
    entry.updates = new UpdateStream(() =>
      this.host.outbox.sendOperationStatus({ framework_id, operation_uuid, status, latest_status: status }),
    );
    entry.updates.push({ uuid: status.uuid?.value });
  }

  private save(): void {
    this.host.store.saveResources({
      resources: this.checkpointed,
      operations: this.unacknowledged,
      doomed_volumes: [...this.doomed],
    });
  }
}
