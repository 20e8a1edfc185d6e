import { sameBytes } from "../../src/collections/sets.js";
import { applyOperation, needsCheckpointing } from "../../src/resources/operations.js";
import { Resources } from "../../src/resources/resources.js";
import type {
  AcknowledgeOperationStatusMessage,
  ApplyOperationMessage,
  ReconcileOperationsMessage,
  UpdateOperationStatusMessage,
  UpdateSlaveMessage,
} from "../../src/wire/generated/internal.js";
import type {
  Operation,
  OperationState,
  OperationStatus,
  Resource,
  TaskInfo,
  UUID,
} from "../../src/wire/generated/mesos.js";
import { Violation } from "../stage.js";
import type { StockHost } from "./stock-host.js";
import { Retry } from "./updates.js";

const PROVIDER = { id: { value: "storage" }, type: "org.example.storage", name: "storage" };

/** The provider has one disk, which is either. */
const diskOf = (type: "RAW" | "MOUNT"): Resource => ({
  name: "disk",
  type: "SCALAR",
  scalar: { value: 50 },
  provider_id: PROVIDER.id,
  disk: { source: { type, id: "disk-1", profile: "fast" } },
});

interface Entry {
  record: Operation;
  readonly isProvided: boolean;
  readonly retry: Retry;
}

/** A stock agent's reservations, volumes and operations, and its storage provider if it has one. */
export class StockOperations {
  own: Resources;
  readonly hasProvider: boolean;
  private disk: "RAW" | "MOUNT" = "RAW";
  /** Absent until the provider has subscribed to this life of the agent. */
  private providerVersion: UUID | undefined;
  private entries: Entry[] = [];

  constructor(private readonly agent: StockHost) {
    this.own = Resources.fromWire(agent.info.resources);
    this.hasProvider = agent.stage.random.percent(50);
  }

  get provided(): Resource[] {
    return this.providerVersion ? [diskOf(this.disk)] : [];
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  checkpointed(): Resource[] {
    return this.own.filter(needsCheckpointing).toWire("post-refinement");
  }

  /** Whether the reservations and volumes that a task uses are here. */
  hasAll({ resources = [], executor }: TaskInfo): boolean {
    const used = [...resources, ...(executor?.resources ?? [])].filter(needsCheckpointing);
    return used.every((resource) => this.own.contains(Resources.fromWire([resource])));
  }

  apply(message: ApplyOperationMessage): void {
    const { agent } = this;
    const { framework_id, operation_info: info, operation_uuid: uuid } = message;
    const isProvided = info.type === "CREATE_DISK" || info.type === "DESTROY_DISK";
    const latest_status = this.statusOf("OPERATION_PENDING", isProvided, info.id);
    const record = { framework_id, agent_id: agent.wireId, info, uuid, latest_status };
    const entry: Entry = { record, isProvided, retry: new Retry(agent, () => this.sendStatus(entry.record)) };
    this.entries.push(entry);
    if (!isProvided) {
      const own = applyOperation(this.own, info);
      if (typeof own === "string") throw new Violation("operation out of order", `${agent.name}: ${own}`);
      this.own = own;
      this.end(entry, "OPERATION_FINISHED");
    } else if (!this.providerVersion) {
      throw new Violation("stock agent aborts", `${agent.name} gets ${info.type} for a provider it lacks`);
    } else if (sameBytes(this.providerVersion.value, message.resource_version_uuid.uuid.value)) {
      agent.inProcess(agent.stage.random.delay(500, 5000), () => this.convert(entry), true);
    } else this.end(entry, "OPERATION_DROPPED");
  }

  acknowledge({ operation_uuid, status_uuid }: AcknowledgeOperationStatusMessage): void {
    const entry = this.find(operation_uuid);
    if (!entry || !sameBytes(entry.record.latest_status.uuid?.value, status_uuid.value)) return;
    entry.retry.stop();
    this.entries = this.entries.filter((each) => each !== entry);
    this.agent.endDrainIfEmpty();
  }

  reconcile({ framework_id, operations = [] }: ReconcileOperationsMessage): void {
    for (const { operation_uuid: uuid, resource_provider_id } of framework_id ? [] : operations) {
      if (!uuid || this.find(uuid) || (resource_provider_id && !this.providerVersion)) continue;
      this.agent.stage.reach.count("operation dropped");
      const status = this.statusOf("OPERATION_DROPPED", !!resource_provider_id);
      const body = { slave_id: this.agent.wireId, operation_uuid: uuid, status };
      if (!resource_provider_id || this.agent.state === "RUNNING")
        this.agent.send({ name: "operationStatus", body });
    }
  }

  report(): Pick<UpdateSlaveMessage, "operations" | "resource_providers"> {
    const list = (isProvided: boolean) => ({
      operations: this.entries.filter((each) => each.isProvided === isProvided).map(({ record }) => record),
    });
    const provider = this.providerVersion && {
      info: PROVIDER,
      total_resources: this.provided,
      operations: list(true),
      resource_version_uuid: this.providerVersion,
    };
    return { operations: list(false), resource_providers: { providers: provider ? [provider] : [] } };
  }

  /** The agent is registered. Only now does it start its provider. */
  resume(): void {
    const { agent } = this;
    this.resend();
    if (!this.hasProvider || this.providerVersion) return;
    agent.later(agent.stage.random.delay(200, 2000), () => {
      if (this.providerVersion) return;
      this.providerVersion = { value: agent.stage.random.uuid() };
      agent.sendUpdate();
      this.resend();
    });
  }

  leftovers(): string[] {
    return this.entries.map(({ record }) => `${record.info.type} of ${record.framework_id?.value}`);
  }

  forgetMemory(): void {
    this.providerVersion = undefined;
  }

  forgetDisk(): void {
    this.own = Resources.fromWire(this.agent.info.resources);
    this.disk = "RAW";
    this.entries = [];
  }

  private resend(): void {
    for (const { record, retry } of this.entries) if (record.latest_status.uuid) retry.start();
  }

  private convert(entry: Entry): void {
    const { agent } = this;
    const target = entry.record.info.type === "CREATE_DISK" ? "MOUNT" : "RAW";
    if (this.disk === target)
      throw new Violation("double booking", `two operations converted the same disk of ${agent.name}`);
    if (agent.stage.random.percent(15)) this.end(entry, "OPERATION_FAILED");
    else {
      this.disk = target;
      this.end(entry, "OPERATION_FINISHED", [diskOf(target)]);
    }
  }

  private end(entry: Entry, state: OperationState, converted_resources?: Resource[]): void {
    const { stage } = this.agent;
    const { info } = entry.record;
    if (state === "OPERATION_FINISHED") stage.reach.countIfKnown(`${info.type} applied`);
    const uuid = { value: stage.random.uuid() };
    const status = { ...this.statusOf(state, entry.isProvided, info.id), uuid, converted_resources };
    entry.record = { ...entry.record, latest_status: status, statuses: [status] };
    entry.retry.start();
  }

  private sendStatus({ framework_id, uuid, latest_status: status }: Operation): void {
    if (status.resource_provider_id && !this.providerVersion) return;
    const body: UpdateOperationStatusMessage = {
      framework_id,
      slave_id: this.agent.wireId,
      operation_uuid: uuid,
      status,
      latest_status: status,
    };
    this.agent.send({ name: "operationStatus", body });
  }

  private statusOf(
    state: OperationState,
    isProvided: boolean,
    operation_id?: OperationStatus["operation_id"],
  ): OperationStatus {
    const resource_provider_id = isProvided ? PROVIDER.id : undefined;
    return { state, operation_id, agent_id: this.agent.wireId, resource_provider_id };
  }

  private find(uuid: UUID): Entry | undefined {
    return this.entries.find(({ record }) => sameBytes(record.uuid.value, uuid.value));
  }
}
