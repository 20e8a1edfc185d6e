import type { ToAgent } from "../../src/cluster/agent-protocol.js";
import type { AgentAnswer } from "../../src/cluster/inputs.js";
import type { SlaveRegisteredMessage, SlaveReregisteredMessage } from "../../src/wire/generated/internal.js";
import type { DrainConfig } from "../../src/wire/generated/mesos.js";
import { Violation } from "../stage.js";
import { ModelAgent } from "./agent.js";
import { StockFrameworks } from "./stock-frameworks.js";
import type { StockHost } from "./stock-host.js";
import { StockOperations } from "./stock-operations.js";

const CAPABILITIES = (
  [
    "MULTI_ROLE",
    "HIERARCHICAL_ROLE",
    "RESERVATION_REFINEMENT",
    "RESOURCE_PROVIDER",
    "AGENT_OPERATION_FEEDBACK",
    "AGENT_DRAINING",
  ] as const
).map((type) => ({ type }));

const NEEDS_REGISTRATION: ReadonlySet<ToAgent["name"]> = new Set([
  "acknowledge",
  "frameworkMessage",
  "shutdownExecutor",
  "shutdownFramework",
  "updateFramework",
]);

/** A Mesos 1.12 agent. Where the real one would abort or lose a task, this one fails the run. */
export class StockAgent extends ModelAgent implements StockHost {
  protected readonly authenticatesEachTime = false;
  /** An ACL can refuse GET_FRAMEWORKS, or leave frameworks out of the answer. */
  readonly api = this.stage.random.pick(["allowed", "allowed", "refused", "hidden"] as const);
  readonly operations: StockOperations = new StockOperations(this);
  readonly frameworks: StockFrameworks = new StockFrameworks(this);
  /** Checkpointed. Until the last framework or operation goes, every launch is dropped. */
  drain: DrainConfig | undefined;

  receive(message: ToAgent, fromActor: string): void {
    const { name, body } = message;
    if (this.state !== "RUNNING" && NEEDS_REGISTRATION.has(name))
      this.stage.reach.count("message dropped by a disconnected agent");
    else if (name === "ping") {
      if (!body.connected && this.state === "RUNNING") this.registerSoon();
      this.answerPing(fromActor);
    } else if (name === "shutdown") this.terminate();
    else if (name === "drain") this.beginDrain(body.config);
    else if (name === "applyOperation") this.operations.apply(body);
    else if (name === "acknowledgeOperation") this.operations.acknowledge(body);
    else if (name === "reconcileOperations") this.operations.reconcile(body);
    else if (this.state === "TERMINATING") return;
    else if (name === "registered") this.onRegistered(body);
    else if (name === "reregistered") this.onReregistered(body);
    else this.frameworks.receive(message);
  }

  listFramework(frameworkId: string): AgentAnswer {
    return this.api === "allowed" ? this.frameworks.list(frameworkId) : "unknown";
  }

  /** It takes no notice, and connects again when it next has something to say. */
  uplinkBroke(): void {}

  leftovers(): string[] {
    return [...this.frameworks.leftovers(), ...this.operations.leftovers()];
  }

  /** A framework or an operation has gone. */
  endDrainIfEmpty(): void {
    if (this.isEmpty) this.drain = undefined;
  }

  hasVersion(version: Uint8Array | undefined): boolean {
    return !!version && Buffer.compare(version, this.resourceVersion.value) === 0;
  }

  sendUpdate(): void {
    if (this.state !== "RUNNING") return;
    const body = {
      slave_id: this.wireId,
      update_oversubscribed_resources: false,
      resource_version_uuid: this.resourceVersion,
      ...this.operations.report(),
    };
    this.send({ name: "updateAgent", body });
  }

  protected sendRegistration(): void {
    const body = {
      slave: this.info,
      version: "1.12.0",
      agent_capabilities: CAPABILITIES,
      resource_version_uuid: this.resourceVersion,
      checkpointed_resources: this.operations.checkpointed(),
    };
    if (this.id === undefined) this.send({ name: "register", body });
    else this.send({ name: "reregister", body: { ...body, ...this.frameworks.inventory() } });
  }

  protected pingsStopped(): void {
    this.registerSoon();
  }

  protected stopEverything(): void {
    this.frameworks.shutDownAll();
  }

  protected forgetMemory(): void {
    this.frameworks.forgetMemory();
    this.operations.forgetMemory();
  }

  protected forgetDisk(): void {
    this.drain = undefined;
    this.frameworks.forgetDisk();
    this.operations.forgetDisk();
  }

  protected recover(): void {
    this.frameworks.recover();
    if (this.drain) this.beginDrain(this.drain);
  }

  private get isEmpty(): boolean {
    return this.frameworks.isEmpty && this.operations.isEmpty;
  }

  private beginDrain(config: DrainConfig): void {
    if (this.isEmpty) return;
    if (config.mark_gone)
      throw new Violation("drain with mark_gone", `${this.name} would report tasks gone that still run`);
    this.drain = config;
    this.frameworks.killAll();
  }

  private onRegistered({ slave_id, connection }: SlaveRegisteredMessage): void {
    if (this.id !== undefined && this.id !== slave_id.value) {
      if (this.work.size > 0) throw new Violation("second id", `${this.name} has work as ${this.id}`);
      if (this.state === "RUNNING") {
        this.crash(100);
        return;
      }
    }
    this.id = slave_id.value;
    this.resume(connection);
  }

  private onReregistered({ slave_id, connection, reconciliations = [] }: SlaveReregisteredMessage): void {
    if (this.id !== slave_id.value) {
      this.crash(100);
      return;
    }
    this.resume(connection);
    for (const each of reconciliations) this.frameworks.reconcile(each);
  }

  private resume(connection: SlaveRegisteredMessage["connection"]): void {
    const wasRunning = this.state === "RUNNING";
    this.accepted(connection);
    this.sendUpdate();
    if (wasRunning) return;
    this.frameworks.streams.resend();
    this.operations.resume();
  }
}
