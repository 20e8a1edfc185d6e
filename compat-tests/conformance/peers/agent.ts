/** A stock agent as a master sees it. It does what it is told at once, unless the script has it `hold`. */
import type { Json, JsonObject } from "../../replay/recording.js";
import { STOCK_CAPABILITIES } from "../../support/stock-agent.js";
import type { Command } from "../command.js";
import { at, defined, listAt } from "../resource-text.js";
import { select } from "../show.js";
import type { Stage } from "../stage.js";
import { AgentResources, summed } from "./agent-resources.js";
import { AgentWork, idAt, isEnd, newUuid, type Task } from "./agent-work.js";
import { LibprocessPeer } from "./libprocess-peer.js";

/** For each kind of message, the parts that its line shows. */
const SUMMARIES: Readonly<Record<string, string>> = {
  SlaveReregistered: "reconciliations.statuses.task_id",
  RunTask: "task.task_id",
  RunTaskGroup: "task_group.tasks.task_id",
  KillTask: "task_id",
  StatusUpdateAcknowledgement: "task_id",
  ShutdownFramework: "framework_id",
  UpdateFramework: "framework_id",
  ShutdownExecutor: "executor_id",
  FrameworkToExecutor: "executor_id",
  ApplyOperation: "operation_info.type",
  CheckpointResources: "resources",
  ReconcileOperations: "operations.operation_id",
};

const ROUTINE = ["StatusUpdateAcknowledgement", "AcknowledgeOperationStatus", "UpdateFramework"];

const FROM_AGENT = { source: "SOURCE_AGENT" };

export class Agent {
  private info: JsonObject;
  private registration: JsonObject = { version: "1.12.0", agent_capabilities: STOCK_CAPABILITIES };
  private isHolding = false;
  private isRegistered = false;
  /** Masters differ in when they ask for an inventory, and how often they repeat a shutdown. */
  private isReturnAsked = false;
  private readonly shutDown = new Set<string>();
  private readonly resources = new AgentResources();
  private readonly work = new AgentWork((update) => this.sendUpdate(update));
  private peer!: LibprocessPeer;

  private constructor(
    private readonly stage: Stage,
    private readonly name: string,
  ) {
    this.info = { hostname: name, resources: "cpus:4;mem:1024;disk:1024" };
  }

  static async create(stage: Stage, name: string): Promise<Agent> {
    const agent = new Agent(stage, name);
    await agent.move();
    return agent;
  }

  get id(): Json {
    return { value: this.stage.names.idOf(this.name) };
  }

  async close(): Promise<void> {
    await this.peer.close();
    this.peer.release();
  }

  masterRestarted(): void {
    this.peer.isDeaf = true;
  }

  async perform({ verb, words, fields }: Command): Promise<void> {
    const { peer, work, resources, stage } = this;
    const [first = "", second = ""] = words;
    switch (verb) {
      case "register":
      case "return":
        return this.register(verb, words[0] === undefined ? fields : { resources: first, ...fields });
      case "authenticate":
        return peer.authenticate(words);
      case "stop":
        return peer.close();
      case "move":
        await this.close();
        return this.move();
      case "partition":
      case "heal":
        peer.isDeaf = verb === "partition";
        return;
      case "hold":
      case "resume":
        this.isHolding = verb === "hold";
        return;
      case "unregister":
        return peer.send("UnregisterSlave", { slave_id: this.id });
      case "update": {
        const { framework, ...status } = fields;
        const frameworkId = framework === undefined ? undefined : stage.names.idOf(String(framework));
        const task = work.task(first, frameworkId);
        if (task) return work.report(task, second, status);
        return this.sendUpdate(work.updateOf(frameworkId ?? stage.names.idOf("f1"), first, second, status));
      }
      case "advance": {
        const task = work.task(first);
        return task && !isEnd(task.state) ? work.report(task, second) : undefined;
      }
      case "repeat":
        for (const task of work.tasks) work.deliver(task);
        return;
      case "exit":
        return this.endExecutor(work.executor(first), Number(second));
      case "crash":
        for (const task of work.tasks)
          if (at(task.description, "executor_id", "value") === first && !isEnd(task.state))
            work.report(task, "TASK_FAILED", FROM_AGENT);
        for (const executor of work.executors)
          if (idAt(executor, "executor_id") === first) this.endExecutor(executor, 9);
        return;
      case "forget":
        work.executors = work.executors.filter((each) => !["all", idAt(each, "executor_id")].includes(first));
        resources.operations = resources.operations.filter(() => !["all", "operations"].includes(first));
        return work.retire(({ id }) => ["all", id].includes(first));
      case "report":
        return peer.send(
          "UpdateOperationStatus",
          resources.report(resources.operation(words[1]), first, this.id, fields),
        );
      case "provide": {
        const provided = summed(listAt(stage.expand("mesos.v1.Offer", { resources: first }), "resources"));
        resources.total = resources.total.filter(({ provider_id }) => !provider_id).plus(provided);
        resources.hasProvider = first !== "";
        return peer.send("UpdateSlave", resources.update(this.id));
      }
      case "send":
        await peer.open();
        return peer.send(first, fields);
    }
    throw new Error(`An agent cannot ${verb}`);
  }

  private async move(): Promise<void> {
    this.peer = await LibprocessPeer.create(this.stage, this.name, "slave(1)", {
      onMessage: (kind, body, from) => this.receive(kind, body, from),
      onRequest: () => this.listFrameworks(),
    });
  }

  private async register(
    verb: string,
    { version, capabilities, lacks, message, ...info }: JsonObject,
  ): Promise<void> {
    const { peer, resources, stage } = this;
    if (await peer.open()) resources.version = { value: newUuid() };
    const lacking = [lacks].flat();
    const agent_capabilities = lacks
      ? STOCK_CAPABILITIES.filter(({ type }) => !lacking.includes(type))
      : capabilities;
    this.registration = { ...this.registration, ...defined({ version, agent_capabilities }) };
    this.info = stage.expand("mesos.v1.AgentInfo", { ...this.info, port: peer.port, ...info });
    if (verb === "register" || info.resources !== undefined)
      resources.total = summed(listAt(this.info, "resources"));
    this.isRegistered = this.isReturnAsked = false;
    if (verb === "return") return this.reregister(Object(message));
    peer.send("RegisterSlave", {
      ...this.registration,
      slave: this.info,
      resource_version_uuid: resources.version,
      ...Object(message),
    });
  }

  private reregister(changes: JsonObject = {}): void {
    this.peer.send("ReregisterSlave", {
      ...this.registration,
      ...this.work.inventory(),
      slave: { id: this.id, ...this.info },
      checkpointed_resources: this.resources.checkpointed,
      resource_version_uuid: this.resources.version,
      ...changes,
    });
  }

  private receive(kind: string, body: JsonObject, from: string): void {
    const { stage, peer } = this;
    if (kind === "PingSlave") {
      peer.send("PongSlave", {}, from);
      if (body.connected || !this.isRegistered) return;
      [this.isRegistered, this.isReturnAsked] = [false, true];
      this.reregister();
      return;
    }
    if (kind === "SlaveRegistered") stage.names.bind(this.name, idAt(body, "slave_id"));
    if (this.isShown(kind, body))
      stage.hear(this.name, body, (shown) => [kind, ...select(shown, SUMMARIES[kind] ?? "none")]);
    if (kind === "SlaveRegistered" || kind === "SlaveReregistered") this.onRegistered(body);
    else this.obey(kind, body);
  }

  private isShown(kind: string, body: JsonObject): boolean {
    const frameworkId = idAt(body, "framework_id");
    if (ROUTINE.includes(kind) && !this.stage.watched.has(kind)) return false;
    if (kind === "SlaveReregistered") return !this.isReturnAsked;
    if (kind !== "ShutdownFramework" && kind !== "UpdateFramework") return true;
    if (!this.work.frameworks.has(frameworkId) || this.shutDown.has(frameworkId)) return false;
    if (kind === "ShutdownFramework") this.shutDown.add(frameworkId);
    return true;
  }

  private onRegistered(message: JsonObject): void {
    const { work, peer } = this;
    this.isRegistered = true;
    if (JSON.stringify(this.registration).includes("RESOURCE_PROVIDER"))
      peer.send("UpdateSlave", this.resources.update(this.id));
    for (const task of work.tasks) work.deliver(task);
    for (const asked of listAt(message, "reconciliations")) {
      const frameworkId = idAt(asked, "framework_id");
      const state = JSON.stringify(asked).includes("PARTITION_AWARE") ? "TASK_DROPPED" : "TASK_LOST";
      const ids = listAt(asked, "statuses").map((status) => idAt(status, "task_id"));
      for (const id of ids.filter((each) => !work.task(each, frameworkId)))
        this.sendUpdate(
          work.updateOf(frameworkId, id, state, { ...FROM_AGENT, reason: "REASON_RECONCILIATION" }),
        );
    }
  }

  private obey(kind: string, body: JsonObject): void {
    const { work, resources, isHolding } = this;
    const frameworkId = idAt(body, "framework_id");
    const end = (task: Task | undefined, fields?: JsonObject) => {
      if (task && !isEnd(task.state) && !isHolding) work.report(task, "TASK_KILLED", fields);
    };
    if (kind === "RunTask" || kind === "RunTaskGroup") {
      for (const info of body.task ? [body.task] : listAt(body, "task_group", "tasks")) {
        const task = work.add(Object(body.framework), Object(info));
        if (!isHolding) work.report(task, "TASK_RUNNING");
      }
    } else if (kind === "KillTask") end(work.task(idAt(body, "task_id"), frameworkId));
    else if (kind === "DrainSlave")
      for (const task of work.tasks) end(task, { reason: "REASON_AGENT_DRAINING" });
    else if (kind === "StatusUpdateAcknowledgement") work.acknowledge(body.uuid);
    else if (kind === "AcknowledgeOperationStatus") resources.acknowledge(idAt(body, "status_uuid"));
    else if (kind === "CheckpointResources") resources.takeCheckpoint(listAt(this.info, "resources"), body);
    else if (kind === "UpdateFramework" && work.frameworks.has(frameworkId))
      work.frameworks.set(frameworkId, Object(body.framework_info));
    else if (kind === "ShutdownFramework" && !isHolding) work.removeFramework(frameworkId);
    else if (kind === "Shutdown") this.stage.track(this.peer.close());
    else if (kind === "ShutdownExecutor" && !isHolding) {
      const id = idAt(body, "executor_id");
      for (const task of work.tasks)
        if (
          task.frameworkId === frameworkId &&
          (at(task.description, "executor_id", "value") ?? task.id) === id
        )
          end(task);
      this.endExecutor(work.executor(id, frameworkId), 0);
    } else if (kind === "ApplyOperation") {
      resources.operations.push({ request: body, statuses: [] });
      if (!isHolding)
        this.peer.send(
          "UpdateOperationStatus",
          resources.report(resources.operation(), "OPERATION_FINISHED", this.id),
        );
    } else if (kind === "ReconcileOperations") this.answerAboutOperations(body);
  }

  private answerAboutOperations({ framework_id, operations }: JsonObject): void {
    for (const { operation_uuid, operation_id, resource_provider_id } of Object(
      operations ?? [],
    ) as JsonObject[]) {
      if (
        this.resources.operations.some(
          ({ request }) => idAt(request, "operation_uuid") === idAt(operation_uuid),
        )
      )
        continue;
      const state = operation_uuid ? "OPERATION_DROPPED" : "OPERATION_UNKNOWN";
      const status = defined({ state, operation_id, resource_provider_id, agent_id: this.id });
      this.peer.send(
        "UpdateOperationStatus",
        defined({ framework_id, slave_id: this.id, operation_uuid, status }),
      );
    }
  }

  private endExecutor(executor: JsonObject | undefined, status: number): void {
    if (!executor) return;
    const { work } = this;
    const { framework_id, executor_id } = executor;
    work.executors = work.executors.filter((each) => each !== executor);
    work.retire(() => false);
    this.peer.send("ExitedExecutor", defined({ slave_id: this.id, framework_id, executor_id, status }));
  }

  private sendUpdate(update: JsonObject): void {
    if (!this.isRegistered || this.peer.isDeaf) return;
    const status = { agent_id: this.id, ...Object(update.status) };
    this.peer.send("StatusUpdate", { update: { ...update, status, slave_id: this.id }, pid: this.peer.pid });
  }

  private listFrameworks() {
    const { frameworks, completed } = this.work;
    const get_frameworks = {
      frameworks: Array.from(frameworks.values(), (framework_info) => ({ framework_info })),
      completed_frameworks: Array.from(completed.values(), ({ framework_info }) => ({ framework_info })),
    };
    return { status: 200, json: JSON.stringify({ type: "GET_FRAMEWORKS", get_frameworks }) };
  }
}
