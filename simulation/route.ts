import type { FromAgent, ToAgent } from "../src/cluster/agent-protocol.js";
import type { AgentAnswer, Question } from "../src/cluster/inputs.js";
import { addressOf } from "../src/wire/libprocess/pid.js";
import type { ModelAgent, Uplink } from "./agents/agent.js";
import { Connection, Path } from "./connection.js";
import { describeMessage } from "./describe.js";
import type { ModelMaster } from "./master.js";
import type { Stage } from "./stage.js";

/** As in src/master/agent-questions.ts. */
const ANSWER_TIMEOUT_MS = 5000;

/** All that lies between the master and one agent, with what src/master/peers.ts does at the master's end. */
export class Route implements Uplink {
  readonly down = new Path();
  readonly up = new Path();
  readonly agent: ModelAgent;
  private toAgent: Connection | undefined;
  /** A dead master's kernel goes on sending what it was given. */
  private remains: Connection | undefined;
  private toMaster: Connection | undefined;
  /** The agent's connections that the master has not yet seen close, oldest first. */
  private inbound: Connection[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly master: ModelMaster,
    newAgent: (uplink: Uplink) => ModelAgent,
  ) {
    this.agent = newAgent(this);
  }

  sendToAgent(message: ToAgent, fromActor: string): void {
    this.toAgent ??= new Connection(this.stage, this.down);
    const connection = this.toAgent;
    connection.send(() => {
      if (connection !== this.remains) this.remains?.cut();
      if (this.agent.isUp) {
        this.stage.note?.(this.agent.name, `<- ${describeMessage(message)}`);
        this.agent.receive(message, fromActor);
      } else if (connection === this.toAgent) this.breakDownlink("cut");
      else connection.cut();
    });
  }

  /** The master learns of it only later, and what it sends until then is lost. */
  breakDownlink(how: "cut" | "reset"): void {
    this.remains?.cut();
    const connection = this.toAgent;
    if (!connection?.isOpen) return;
    connection[how]();
    this.stage.after(this.stage.random.delay(20, 3000), () =>
      this.master.whenRunning(() => {
        if (this.toAgent !== connection) return;
        this.toAgent = undefined;
        this.master.post({ type: "linkBroken", address: addressOf(this.agent.pid) });
      }),
    );
  }

  unlink(): void {
    this.remains?.cut();
    this.toAgent?.cut();
    this.toAgent = undefined;
  }

  send(message: FromAgent, actor = "master"): void {
    if (!this.toMaster) {
      this.toMaster = new Connection(this.stage, this.up);
      this.inbound.push(this.toMaster);
    }
    const connection = this.toMaster;
    connection.send(() => {
      if (!this.master.isUp && connection === this.toMaster) this.breakUplink("cut");
      this.master.whenRunning(() => {
        if (!this.inbound.includes(connection)) return;
        if (message.name === "register" || message.name === "reregister") this.supersede(connection);
        this.master.post({ type: "agentMessage", from: this.agent.pid, actor, message });
      });
    });
  }

  /** Each end learns of it in its own time. */
  breakUplink(how: "cut" | "reset"): void {
    const connection = this.toMaster;
    if (!connection?.isOpen) return;
    connection[how]();
    const { stage } = this;
    stage.after(stage.random.delay(20, 3000), () => this.closeInbound(connection));
    stage.after(stage.random.delay(20, 1000), () => {
      if (this.toMaster !== connection) return;
      this.toMaster = undefined;
      this.agent.uplinkBroke();
    });
  }

  /** What the agent has already written can still arrive, even after its next connection has opened. */
  close(): void {
    const connection = this.toMaster;
    this.toMaster = undefined;
    if (!connection) return;
    if (this.stage.random.percent(30)) connection.reset();
    connection.send(() => this.closeInbound(connection));
    if (!connection.isOpen)
      this.stage.after(this.stage.random.delay(20, 3000), () => this.closeInbound(connection));
  }

  agentDied(): void {
    this.close();
    this.breakDownlink("cut");
  }

  masterDied(): void {
    if (this.toAgent) {
      this.remains?.cut();
      this.remains = this.toAgent;
    }
    this.toAgent = undefined;
    if (this.stage.random.percent(50)) this.remains?.reset();
    this.breakUplink("cut");
    for (const connection of this.inbound.splice(0)) connection.cut();
  }

  /** GET_FRAMEWORKS has a connection of its own, so it can overtake the link either way. */
  ask(question: Question, onAnswer: (answer: AgentAnswer) => void): void {
    const { stage, agent } = this;
    stage.after(stage.random.delay(5, 1000), () => {
      const isReachable = agent.isUp && !this.down.isBlocked && !this.up.isBlocked;
      const answer = isReachable ? agent.listFramework(question.frameworkId) : "unknown";
      stage.after(isReachable ? stage.random.delay(5, 2000) : ANSWER_TIMEOUT_MS, () => onAnswer(answer));
    });
  }

  private supersede(connection: Connection): void {
    for (const older of this.inbound.splice(0, this.inbound.indexOf(connection))) {
      this.stage.reach.count("older connection cut off");
      older.cut();
    }
  }

  private closeInbound(connection: Connection): void {
    this.master.whenRunning(() => {
      if (!this.inbound.includes(connection)) return;
      this.inbound = this.inbound.filter((each) => each !== connection);
      this.master.post({ type: "connectionClosed", pid: this.agent.pid });
    });
  }
}
