/** What agents and v0 drivers have in common: sockets, and CRAM-MD5. */
import { createHmac } from "node:crypto";
import { decodeBody, encodeBody } from "../../replay/protobuf.js";
import type { Json, JsonObject } from "../../replay/recording.js";
import { AgentEndpoint, type Answer, type Message } from "../../support/libprocess.js";
import { LOOPBACK, reservePort } from "../../support/ports.js";
import { at } from "../resource-text.js";
import { SECRET, type Stage } from "../stage.js";

export interface Listener {
  /** `kind` is the message's name without its package and the word Message. */
  onMessage(kind: string, body: JsonObject, from: string): void;
  onRequest?(): Answer;
}

const typeOf = (kind: string) => (kind.includes(".") ? kind : `mesos.internal.${kind}Message`);

export class LibprocessPeer {
  /** While it is, all that the master sends is lost. */
  isDeaf = false;
  private isOpen = false;
  private attempts = 0;
  private credential: readonly string[] = [];
  private readonly endpoint: AgentEndpoint;

  private constructor(
    private readonly stage: Stage,
    private readonly name: string,
    actor: string,
    readonly port: number,
    readonly release: () => void,
    private readonly listener: Listener,
  ) {
    const onRequest = () => (!this.isDeaf && listener.onRequest?.()) || { status: 503 };
    const onMessage = (message: Message) => this.receive(message);
    this.endpoint = new AgentEndpoint(port, stage.port, { onMessage, onRequest }, actor);
    stage.names.bind(`${name}:address`, `${LOOPBACK}:${port}`);
  }

  static async create(
    stage: Stage,
    name: string,
    actor: string,
    listener: Listener,
  ): Promise<LibprocessPeer> {
    const { port, release } = await reservePort();
    return new LibprocessPeer(stage, name, actor, port, release, listener);
  }

  get pid(): string {
    return this.endpoint.pid;
  }

  /** Returns whether it was closed. */
  async open(): Promise<boolean> {
    this.isDeaf = false;
    if (this.isOpen) return false;
    await this.endpoint.listen();
    this.isOpen = true;
    return true;
  }

  async close(): Promise<void> {
    this.isOpen = false;
    await this.endpoint.close();
  }

  send(kind: string, short: Json, toPid?: string): void {
    const type = typeOf(kind);
    // As in Mesos, each attempt to authenticate has an actor of its own.
    const from = kind.startsWith("Authenticat")
      ? `authenticatee(${this.attempts})@${LOOPBACK}:${this.port}`
      : undefined;
    this.stage.track(this.endpoint.send(type, encodeBody(type, this.stage.expand(type, short)), toPid, from));
  }

  async authenticate(credential: readonly string[]): Promise<void> {
    await this.open();
    this.credential = credential;
    this.attempts++;
    this.send("Authenticate", { pid: this.pid });
  }

  private receive({ from, name, body: bytes }: Message): void {
    if (this.isDeaf) return;
    this.stage.activity++;
    const kind = name.replace(/^mesos\.internal\.|Message$/g, "");
    const body = decodeBody(name, bytes) as JsonObject;
    if (kind === "AuthenticationMechanisms")
      this.send("AuthenticationStart", { mechanism: "CRAM-MD5" }, from);
    else if (kind === "AuthenticationStep") {
      const [principal, secret = SECRET] = this.credential;
      if (secret === "never") return;
      const digest = createHmac("md5", secret)
        .update(String(at(body, "data")), "base64")
        .digest("hex");
      this.send("AuthenticationStep", { data: `${principal} ${digest}` }, from);
    } else if (kind.startsWith("Authentication")) this.stage.hear(this.name, {}, () => [kind]);
    else this.listener.onMessage(kind, body, from);
  }
}
