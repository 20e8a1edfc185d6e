import { AgentEndpoint, type Message, PING, PONG } from "../support/libprocess.js";
import { channels, decodeOrExplain, isRepeatable, type Outputs } from "./outputs.js";
import { decodeBody } from "./protobuf.js";

/** An agent's side of a recording. By itself it only answers pings. */
export class PlayedAgent {
  readonly endpoint: AgentEndpoint;
  /** While it is, the master's messages are lost and its pings go unanswered. */
  partitioned = false;

  constructor(
    private readonly peer: string,
    ports: { own: number; master: number },
    private readonly outputs: Outputs,
  ) {
    this.endpoint = new AgentEndpoint(ports.own, ports.master, {
      onMessage: (message) => this.#onMessage(message),
      onRequest: () => ({ status: 503 }),
    });
  }

  #onMessage({ from, name, body }: Message): void {
    if (this.partitioned) return;
    if (name === PING) {
      void this.endpoint.send(PONG, new Uint8Array(), from);
      return;
    }
    const output = { name, from, body: decodeOrExplain(() => decodeBody(name, body), body) };
    this.outputs.add(channels.link(this.peer, name), output, { isRepeat: isRepeatable(name) });
  }
}
