import { FROM_AGENT, type FromAgent, TO_AGENT, type ToAgent } from "../src/cluster/agent-protocol.js";
import type { AgentAnswer, Question } from "../src/cluster/inputs.js";
import { type Encoded, encoded } from "../src/master/driver-events.js";
import * as internal from "../src/wire/generated/internal.js";
import { answerChallenge, CRAM_MD5 } from "../src/wire/libprocess/cram-md5.js";
import type { Connection as Inbound } from "../src/wire/libprocess/inbox.js";
import type { LinksOptions } from "../src/wire/libprocess/links.js";
import { actorOf, addressOf } from "../src/wire/libprocess/pid.js";
import { decode } from "../src/wire/protobuf.js";
import type { MessageType } from "../src/wire/schema.js";
import type { ModelAgent, Uplink } from "./agents/agent.js";
import { Connection, Path } from "./connection.js";
import { describeMessage } from "./describe.js";
import type { ModelMaster } from "./master/master.js";
import { type Stage, Violation } from "./stage.js";

/** As in src/master/agent-questions.ts. */
const ANSWER_TIMEOUT_MS = 5000;

export const CREDENTIAL = { principal: "agent", secret: "secret" };

const TO_AGENT_BY_TYPE = new Map(Object.entries(TO_AGENT).map(([name, type]) => [type.name, { name, type }]));

/** A connection that the agent has opened, and the master's end of it. */
interface Outbound {
  readonly wire: Connection;
  readonly inbound: Inbound & { readonly senders: Set<string> };
}

/** All that lies between the master's libprocess adapter and one agent. Messages cross it encoded. */
export class Route implements Uplink {
  readonly down = new Path();
  readonly up = new Path();
  readonly agent: ModelAgent;
  /** Tells the master that its link has broken. */
  onBroken: LinksOptions["onBroken"] | undefined;
  private toAgent: Connection | undefined;
  /** A dead master's kernel goes on sending what it was given. */
  private remains: Connection | undefined;
  private toMaster: Outbound | undefined;
  /** The agent's connections that the master has not yet seen close. */
  private readonly open = new Set<Outbound>();
  private connections = 0;
  private handshake: { readonly pid: string; readonly onDone: () => void } | undefined;
  private handshakes = 0;

  constructor(
    private readonly stage: Stage,
    private readonly master: ModelMaster,
    newAgent: (uplink: Uplink) => ModelAgent,
  ) {
    this.agent = newAgent(this);
  }

  sendToAgent(from: string, to: string, name: string, body: Uint8Array): void {
    this.toAgent ??= new Connection(this.stage, this.down);
    const connection = this.toAgent;
    connection.send(() => {
      if (connection !== this.remains) this.remains?.cut();
      if (this.agent.isUp) this.deliver(actorOf(from), to, name, body);
      else if (connection === this.toAgent) this.breakDownlink("cut");
      else connection.cut();
    });
  }

  private deliver(fromActor: string, to: string, typeName: string, body: Uint8Array): void {
    const known = TO_AGENT_BY_TYPE.get(typeName);
    if (known) {
      const message = { name: known.name, body: decode(known.type as MessageType, body) } as ToAgent;
      this.stage.note?.(this.agent.name, `<- ${describeMessage(message)}`);
      this.agent.receive(message, fromActor);
    } else if (to === this.handshake?.pid) this.continueHandshake(fromActor, typeName, body);
  }

  /** Each attempt has an actor of its own, so the answers to earlier ones go unheard. */
  authenticate(onDone: () => void): void {
    if (!this.master.config.credentials) {
      onDone();
      return;
    }
    this.stage.note?.(this.agent.name, "authenticates");
    this.handshake = { pid: `authenticatee(${++this.handshakes})@${addressOf(this.agent.pid)}`, onDone };
    this.write(this.handshake.pid, "master", encoded(internal.AuthenticateMessage, { pid: this.agent.pid }));
  }

  private continueHandshake(session: string, name: string, body: Uint8Array): void {
    const { pid = "", onDone } = this.handshake ?? {};
    if (name === internal.AuthenticationMechanismsMessage.name) {
      this.write(pid, session, encoded(internal.AuthenticationStartMessage, { mechanism: CRAM_MD5 }));
    } else if (name === internal.AuthenticationStepMessage.name) {
      const challenge = decode(internal.AuthenticationStepMessage, body).data;
      const data = answerChallenge(challenge, CREDENTIAL.principal, CREDENTIAL.secret);
      this.write(pid, session, encoded(internal.AuthenticationStepMessage, { data }));
    } else if (name === internal.AuthenticationCompletedMessage.name) {
      this.stage.reach.count("agent authenticated");
      onDone?.();
    } else throw new Violation("agent refused", `${this.agent.name} got ${name}`);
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
        this.onBroken?.(addressOf(this.agent.pid), how, false);
      }),
    );
  }

  unlink(): void {
    this.remains?.cut();
    this.toAgent?.cut();
    this.toAgent = undefined;
  }

  send({ name, body }: FromAgent, actor = "master"): void {
    this.write(this.agent.pid, actor, encoded(FROM_AGENT[name] as MessageType<unknown>, body));
  }

  private write(from: string, actor: string, { name, body }: Encoded): void {
    this.toMaster ??= this.connect();
    const outbound = this.toMaster;
    const { wire, inbound: connection } = outbound;
    wire.send(() => {
      if (!this.master.isUp && outbound === this.toMaster) this.breakUplink("cut");
      this.master.whenRunning((peers, loop) => {
        if (!this.open.has(outbound)) return;
        if (connection.senders.size === 0) loop.expectMore();
        connection.senders.add(from);
        peers.receive({ from, actor, name, body, connection });
      });
    });
  }

  private connect(): Outbound {
    const close = () => {
      this.stage.reach.count("older connection cut off");
      outbound.wire.cut();
      if (this.open.delete(outbound)) this.master.whenRunning((peers) => peers.connectionClosed(inbound));
    };
    const remoteAddress = this.agent.info.hostname;
    const inbound = {
      id: ++this.connections,
      remoteAddress,
      isTrusted: true,
      senders: new Set<string>(),
      close,
    };
    const outbound = { wire: new Connection(this.stage, this.up), inbound };
    this.open.add(outbound);
    return outbound;
  }

  /** Each end learns of it in its own time. */
  breakUplink(how: "cut" | "reset"): void {
    const outbound = this.toMaster;
    if (!outbound?.wire.isOpen) return;
    outbound.wire[how]();
    const { stage } = this;
    stage.after(stage.random.delay(20, 3000), () => this.closeInbound(outbound));
    stage.after(stage.random.delay(20, 1000), () => {
      if (this.toMaster !== outbound) return;
      this.toMaster = undefined;
      this.agent.uplinkBroke();
    });
  }

  /** What the agent has already written can still arrive, even after its next connection has opened. */
  close(): void {
    const outbound = this.toMaster;
    this.toMaster = undefined;
    if (!outbound) return;
    const { wire } = outbound;
    if (this.stage.random.percent(30)) wire.reset();
    wire.send(() => this.closeInbound(outbound));
    if (!wire.isOpen) this.stage.after(this.stage.random.delay(20, 3000), () => this.closeInbound(outbound));
  }

  agentDied(): void {
    this.handshake = undefined;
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
    for (const { wire } of this.open) wire.cut();
    this.open.clear();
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

  private closeInbound(outbound: Outbound): void {
    this.master.whenRunning(
      (peers) => this.open.delete(outbound) && peers.connectionClosed(outbound.inbound),
    );
  }
}
