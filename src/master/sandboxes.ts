/** Reads tasks' files from their agents, for operators who can reach only the master. */

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { containerOf } from "../cluster/index.js";
import { shortened } from "../reports/format.js";
import type { FileRow } from "../reports/shapes.js";
import { describeError, errorCode } from "../system/errors.js";
import { asBuffer } from "../wire/bytes.js";
import type { ContainerID, Task } from "../wire/generated/mesos.js";
import { parseMesosJson } from "../wire/json.js";
import { isTerminal } from "../wire/meanings.js";
import { READER_HEADER } from "../wire/networks.js";
import { setNewest } from "./admission/bounded.js";
import { type AgentAccess, AgentHttp, NoAnswerError } from "./agent-http.js";
import { HttpError } from "./http/exchange.js";

/** The most that a stock agent returns from one read. */
const READ_BYTES = 64 * 1024;
const MAX_READS_UNDER_WAY = 32;
/** Finding a sandbox takes the agent's whole state, which a reader that follows a file must not cost each time. */
const MAX_REMEMBERED = 1000;

export interface Source {
  readonly address: string;
  /** Whether the master's ACLs let this reader have what the master itself would get. */
  readonly isSigned: boolean;
  /** The reader's address, for the bundled agent to judge in place of the master's. */
  readonly reader: string | undefined;
}

interface Piece {
  readonly offset: number;
  readonly data: Buffer;
}

/** The parts of an agent's `/state` that lead to a sandbox. It may have sent anything. */
interface AgentState {
  readonly flags?: { readonly work_dir?: string };
  readonly frameworks?: readonly ListedFramework[];
  readonly completed_frameworks?: readonly ListedFramework[];
}

interface ListedFramework {
  readonly id?: string;
  readonly executors?: readonly ListedExecutor[];
  readonly completed_executors?: readonly ListedExecutor[];
}

interface ListedExecutor {
  readonly id?: string;
  readonly container?: string;
  readonly directory?: string;
  readonly type?: string;
}

interface ListedFile {
  readonly path: string;
  readonly mode?: unknown;
  readonly size?: unknown;
  readonly mtime?: unknown;
}

export class Sandboxes {
  private readonly http: AgentHttp;
  /** By agent, framework, container and task. */
  private readonly directories = new Map<string, string>();
  private underWay = 0;

  constructor(access: AgentAccess) {
    this.http = new AgentHttp(access);
  }

  /** An offset below zero counts back from the end. Throws an `HttpError`. */
  read(source: Source, task: Task, file: string, offset: number): Promise<Piece & { readonly run: string }> {
    return this.inSandbox(source, task, async (directory) => {
      const path = `${directory}/${file}`;
      const { offset: size } = await this.readFile(source, path, -1);
      const start = offset < 0 ? Math.max(0, size + offset) : Math.min(offset, size);
      const data = start === size ? Buffer.alloc(0) : (await this.readFile(source, path, start)).data;
      return { offset: start, data, run: createHash("sha256").update(directory).digest("hex").slice(0, 16) };
    });
  }

  list(source: Source, task: Task, path: string): Promise<FileRow[]> {
    return this.inSandbox(source, task, (directory) =>
      this.get(source, `/files/browse?path=${encodeURIComponent(`${directory}/${path}`)}`, (body) =>
        (JSON.parse(body.toString()) as ListedFile[]).map(({ path, mode, size, mtime }) => ({
          name: posix.basename(path),
          mode: String(mode),
          size: Number(size),
          modified_at: Number(mtime),
        })),
      ),
    );
  }

  close(): void {
    this.http.close();
  }

  private async inSandbox<T>(source: Source, task: Task, ask: (directory: string) => Promise<T>): Promise<T> {
    if (this.underWay >= MAX_READS_UNDER_WAY) {
      const message = `${MAX_READS_UNDER_WAY} reads of logs are under way already. Try again shortly.`;
      throw new HttpError(503, message, { "Retry-After": 1 });
    }
    this.underWay++;
    try {
      return await ask(await this.directoryOf(source, task));
    } finally {
      this.underWay--;
    }
  }

  private async directoryOf(source: Source, task: Task): Promise<string> {
    const container = executorContainerOf(task);
    const key = JSON.stringify([task.agent_id.value, task.framework_id.value, container, task.task_id.value]);
    const known = this.directories.get(key);
    if (known !== undefined) return known;
    const directory = await this.get(source, "/state", (body) =>
      findIn(parseMesosJson(body.toString()), task, container),
    );
    if (directory === undefined) throw new HttpError(404, NO_FILE);
    if (container !== undefined) setNewest(this.directories, key, directory, MAX_REMEMBERED);
    return directory;
  }

  /** At -1 it reads nothing, and the offset that comes back is the file's size. */
  private readFile(source: Source, path: string, offset: number): Promise<Piece> {
    const query = `path=${encodeURIComponent(path)}&offset=${offset}&length=${READ_BYTES}`;
    return this.get(source, `/files/read?${query}`, (body) => {
      // An agent puts the file's bytes in the JSON string as they are, valid UTF-8 or not.
      const piece: { offset?: unknown; data?: unknown } = JSON.parse(body.toString("latin1"));
      if (typeof piece.offset !== "number" || piece.offset < 0 || typeof piece.data !== "string")
        throw new Error("it is no piece of a file");
      return { offset: piece.offset, data: Buffer.from(piece.data.slice(0, READ_BYTES), "latin1") };
    });
  }

  private async get<T>(
    { address, isSigned, reader }: Source,
    path: string,
    understand: (body: Buffer) => T,
  ): Promise<T> {
    const failure = (what: string) => new HttpError(502, `The agent at ${address} ${what}.`);
    const headers = reader === undefined ? undefined : { [READER_HEADER]: reader };
    const { status, body, wasSigned } = await this.http
      .request(address, { path, headers, isSigned })
      .catch((error: unknown) => {
        // An agent that requires a certificate just closes the connection.
        if (!isSigned && this.http.withholdsCertificate && isHangUp(error))
          throw new HttpError(403, `The agent at ${address} may want a certificate. ${GRANT}`);
        throw failure(`did not answer: ${describeError(error)}`);
      });
    if (status === 404) throw new HttpError(404, NO_FILE);
    // Such as a read of a directory, or a link that leads out of the sandbox.
    if (status === 400)
      throw new HttpError(
        400,
        `The agent at ${address} says: ${shortened(asBuffer(body).toString().trim(), 200)}`,
      );
    if (status === 401 || status === 403) {
      const refusal = `The agent at ${address} refuses`;
      if (wasSigned)
        throw new HttpError(403, `${refusal} the master's --agent_http_credential this sandbox.`);
      if (isSigned) throw new HttpError(403, `${refusal} the master. Give that an --agent_http_credential.`);
      const cure =
        status === 403 && reader ? ` The bundled agent needs ${reader} in its --trusted_networks.` : "";
      throw new HttpError(403, `${refusal} this reader.${cure} ${GRANT}`);
    }
    if (status !== 200) throw failure(`answered ${status}`);
    try {
      return understand(asBuffer(body));
    } catch {
      throw failure("gave an answer that is not an agent's");
    }
  }
}

const GRANT =
  "The master reads in its own name, with any --agent_http_credential, only for those whom an 'access_sandboxes' rule in its --acls allows.";

function isHangUp(error: unknown): boolean {
  return (
    !["ECONNREFUSED", "EHOSTUNREACH"].includes(errorCode(error) ?? "") && !(error instanceof NoAnswerError)
  );
}

const NO_FILE =
  "The agent serves no such file. The task has not started or has not made it, or its sandbox has been cleaned up. A stock agent that has restarted also serves none of a framework that does not checkpoint: the task's row names its sandbox.";

function executorContainerOf(task: Task): string | undefined {
  const outermost = ({ value, parent }: ContainerID): string => (parent ? outermost(parent) : value);
  const id = containerOf(task);
  return id && outermost(id);
}

/** Where every agent puts it, under its work directory. Nothing before the task has a container. */
export function sandboxOf(task: Task): string | undefined {
  const { agent_id, framework_id, executor_id, task_id } = task;
  const executor = executor_id?.value || task_id.value;
  const framework = ["slaves", agent_id.value, "frameworks", framework_id.value];
  const parts = [...framework, "executors", executor, "runs", executorContainerOf(task) ?? ""];
  // Each task of a group has a container inside its executor's.
  if (containerOf(task)?.parent) parts.push("tasks", task_id.value);
  // An executor can send any text as its container's id.
  return parts.some((part) => /^\.{0,2}$|[/\0]/.test(part)) ? undefined : parts.join("/");
}

/** An agent lists only its latest executors, and after a restart fewer. It may still serve the others' files. */
function unlistedIn({ flags }: AgentState, task: Task): string | undefined {
  const sandbox = sandboxOf(task);
  return (
    sandbox && (flags?.work_dir ? posix.join(flags.work_dir, sandbox) : sandbox.replace(/^slaves\/[^/]+/, ""))
  );
}

function findIn(state: AgentState, task: Task, container: string | undefined): string | undefined {
  // A command task's executor has the task's id.
  const executorId = task.executor_id?.value || task.task_id.value;
  const frameworks = [...(state.completed_frameworks ?? []), ...(state.frameworks ?? [])];
  // Until a task has a container, an executor that has ended is that of an earlier task with its id.
  const isStarting = container === undefined && !isTerminal(task.state);
  const runs = frameworks
    .filter(({ id }) => id === task.framework_id.value)
    .flatMap(({ executors = [], completed_executors = [] }) =>
      isStarting ? executors : [...completed_executors, ...executors],
    )
    .filter(({ id }) => id === executorId);
  const run = runs.findLast((each) => container === undefined || each.container === container);
  if (typeof run?.directory !== "string") return unlistedIn(state, task);
  return run.type === "DEFAULT" ? `${run.directory}/tasks/${task.task_id.value}` : run.directory;
}
