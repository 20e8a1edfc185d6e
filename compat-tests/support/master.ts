import { Daemon, type Flags, formatFlags, HOLDFAST } from "./daemon.js";
import { JSON_TYPE, probe, send } from "./http.js";
import { LOOPBACK } from "./ports.js";

/** The parts of `/state` that tests look at. */
export interface State {
  readonly slaves: readonly { id: string; hostname: string; active: boolean; used_resources: Quantities }[];
  readonly frameworks: readonly FrameworkState[];
  readonly completed_frameworks: readonly FrameworkState[];
}

export interface FrameworkState {
  readonly id: string;
  readonly state: string;
  readonly tasks: readonly { id: string; state: string }[];
  readonly completed_tasks: readonly { id: string; state: string }[];
  readonly offered_resources: Quantities;
}

type Quantities = Readonly<Record<string, number | string>>;

export interface Removal {
  readonly framework_id: string;
  readonly name: string;
  readonly reason: string;
  readonly agents: readonly {
    agent_id: string;
    hostname: string;
    state: string;
    confirmation: "acknowledgement" | "asking";
    tasks: readonly { id: string; state: string }[];
  }[];
}

export function splitCommand(command: string | undefined): string[] | undefined {
  return command?.match(/\S+/g) ?? undefined;
}

/** Setting the variable to a stock master checks the tests themselves against Mesos. */
const DEFAULT_COMMAND = splitCommand(process.env.HOLDFAST_REPLAY_MASTER) ?? [...HOLDFAST, "master"];

export interface MasterOptions {
  readonly port: number;
  readonly workDir: string;
  readonly flags?: Flags;
  /** The default is `HOLDFAST_REPLAY_MASTER`, or else Holdfast's master. */
  readonly command?: readonly string[];
  /** An `Authorization` header, for a master whose operator API asks for one. */
  readonly authorization?: string;
  /** Whether it counts as started while it is only a standby. */
  readonly mayStandBy?: boolean;
}

/** A master process on loopback. */
export class Master extends Daemon {
  readonly port: number;
  readonly workDir: string;

  constructor({ port, workDir, flags, command = DEFAULT_COMMAND, authorization, mayStandBy }: MasterOptions) {
    const args = formatFlags({ ip: LOOPBACK, port, work_dir: workDir, ...flags });
    const isUp = async () => (await probe(port, { path: "/health" })) === 200;
    super("master", [...command, ...args], mayStandBy ? isUp : () => hasRecovered(port, authorization));
    this.port = port;
    this.workDir = workDir;
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  /** The JSON at a path. Throws unless the status is 200. */
  async get<T = unknown>(path: string): Promise<T> {
    const { status, text } = await send(this.port, { path });
    if (status !== 200) throw new Error(`GET ${path} got ${status}: ${text}`);
    return JSON.parse(text) as T;
  }

  state(): Promise<State> {
    return this.get("/state");
  }

  async removals(): Promise<readonly Removal[]> {
    return (await this.get<{ removals: Removal[] }>("/holdfast/removals")).removals;
  }
}

/** A stock master answers `/health` while it still drops messages. Until then its API gives 404, 307 or 503. */
export async function hasRecovered(port: number, authorization?: string): Promise<boolean> {
  const headers = { "Content-Type": JSON_TYPE, ...(authorization && { Authorization: authorization }) };
  const status = await probe(port, { path: "/api/v1", headers, body: '{"type":"GET_HEALTH"}' });
  return status !== undefined && ![404, 307, 503].includes(status);
}
