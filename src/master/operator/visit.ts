import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type OperatorCommand, Sight, type Snapshot } from "../../cluster/index.js";
import { connectionOf } from "../../wire/server.js";
import type { MasterContext, ProcessContext } from "../context.js";
import { type Exchange, respondWithOutcome } from "../http/exchange.js";
import { callerOf } from "../security/gate.js";
import type { Pacer } from "./output/pacer.js";
import type { Output, Reads } from "./output/reads.js";

/** A read of the cluster, in two steps. */
export interface Read<View, Answer> {
  /** Sees one moment of the cluster, and holds everything else up meanwhile. */
  take(snapshot: Snapshot): View;
  /** Runs afterwards, while the cluster moves on. */
  show(view: View, pacer: Pacer): Answer | Promise<Answer>;
}

/** As much of a request as a standby has too. */
export interface OwnVisit {
  readonly master: ProcessContext;
  readonly exchange: Exchange;
}

/** Who made a change, for the history and the log. */
export function authorOf(exchange: Exchange): { principal: string | undefined; address: string } {
  return { principal: exchange.get("principal"), address: connectionOf(exchange.env.incoming).remoteAddress };
}

/** One operator's request, and the two ways in which it can reach the cluster. */
export class Visit {
  private identified: { readonly caller: Visit["changer"] } | undefined;

  constructor(
    readonly master: MasterContext,
    private readonly reads: Reads,
    readonly exchange: Exchange,
  ) {}

  get sight(): Sight {
    return new Sight(this.master.config.acls, this.exchange.get("principal"));
  }

  /** Who a change from this caller would be made as. Nothing if it would first be asked for a password. */
  get changer(): { readonly principal?: string } | undefined {
    // Once, since a wrong password is counted.
    this.identified ??= { caller: callerOf(this.master, this.exchange, "readwrite") };
    return this.identified.caller;
  }

  /** For each, false if the ACLs are known to refuse it to this caller. */
  async permits(commands: readonly OperatorCommand[]): Promise<boolean[]> {
    const { changer, master } = this;
    if (!changer || !master.config.acls) return commands.map(() => true);
    return master.loop.read((cluster) =>
      commands.map((command) => cluster.permits({ ...command, ...changer })),
    );
  }

  async command(requested: OperatorCommand): Promise<Response> {
    const { exchange } = this;
    const command = { ...requested, ...authorOf(exchange) };
    const input = { type: "operator", command, bytes: exchange.get("bodyBytes") } as const;
    return respondWithOutcome(exchange, await this.master.loop.submit(input));
  }

  /** The first step of a read, alone. It takes no place among the large reads. */
  take<View>(take: Read<View, unknown>["take"]): Promise<View> {
    return this.master.loop.read((cluster) => take(cluster.snapshot(this.sight)));
  }

  async read<View, Answer>(
    { take, show }: Read<View, Answer>,
    contentType: string,
    write: (output: Output, answer: Answer) => Promise<void> | undefined,
  ): Promise<Response> {
    await this.reads.serve(this.exchange.env.outgoing, contentType, async (output) => {
      await write(output, await show(await this.take(take), output.pacer));
    });
    return RESPONSE_ALREADY_SENT;
  }
}
