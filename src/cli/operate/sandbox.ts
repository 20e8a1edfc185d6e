/** `holdfast logs` and `holdfast files`. */

import { StringDecoder } from "node:string_decoder";
import { MasterError, tolerate } from "../../client/errors.js";
import type { Operator } from "../../client/operator.js";
import { flag, optional } from "../../flags/table.js";
import { boolean, integer } from "../../flags/values.js";
import { printable } from "../../log/readable.js";
import { formatCount, formatTime } from "../../reports/format.js";
import type { LogQuery } from "../../reports/shapes.js";
import { FatalError } from "../../system/errors.js";
import { tell } from "../command.js";
import { JSON_OUTPUT, operatorCommand } from "./command.js";
import { addressOf, findTask, TASK_SCOPE } from "./find.js";
import { poll } from "./polling.js";
import { printRows } from "./print.js";

/** The most that one read gives. */
const PIECE_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

export const logs = operatorCommand({
  name: "logs",
  operands: "TASK [FILE]",
  description:
    "Prints a task's output, or another file in its sandbox. The master fetches it from the agent, bundled or stock.",
  example: "holdfast logs web.3f2a --follow --lines=20",
  settings: {
    follow: flag("follow", boolean, "false", "Keep printing until the task ends."),
    stderr: flag("stderr", boolean, "false", "Print its stderr, not its stdout."),
    lines: optional("lines", integer(), "Begin this many lines before the end."),
    ...TASK_SCOPE,
  },
  async run(operator, { follow, stderr, lines, ...scope }, [match, named]) {
    if (stderr && named) throw new FatalError("Give --stderr or a file, not both.");
    const address = addressOf(await findTask(operator, match, scope));
    const copy = new LogCopy(operator, { ...address, file: named || (stderr ? "stderr" : "stdout") }, lines);
    if (!follow) {
      await copy.catchUp();
      return;
    }
    const { framework_id, agent_id, task_id: id } = address;
    await poll(async () => {
      // Only a read that began after the task's end proves that nothing is left.
      const { total: live } = await operator.tasks({ framework_id, agent_id, id, state: "LIVE", limit: 0 });
      // A task that has yet to start has no file.
      if (live > 0) return (await copy.catchUp().catch(tolerate(404))) ? "moved" : "idle";
      await copy.catchUp().catch(forGood);
      return "done";
    });
  },
});

export const files = operatorCommand({
  name: "files",
  operands: "TASK [DIRECTORY]",
  description: "Lists the files in a task's sandbox. To fetch one: holdfast logs TASK FILE > COPY",
  example: "holdfast files web.3f2a reports",
  settings: { ...TASK_SCOPE, json: JSON_OUTPUT },
  async run(operator, config, [match, path]) {
    const { rows } = await operator.files({ ...addressOf(await findTask(operator, match, config)), path });
    printRows(rows, config.json, "No files. It is empty, or is no directory.", {
      MODE: ({ mode }) => mode,
      BYTES: ({ size }) => formatCount(size),
      MODIFIED: ({ modified_at }) => formatTime(modified_at),
      NAME: ({ name }) => name,
    });
  },
});

/** The agent of a task that has ended may never come back. */
function forGood(error: unknown): never {
  throw error instanceof MasterError && error.status === 502 ? new FatalError(error.message) : error;
}

class LogCopy {
  readonly #decoder = new StringDecoder();
  #offset: number | undefined;
  #run: string | undefined;

  constructor(
    private readonly operator: Operator,
    private readonly query: LogQuery,
    private readonly lines: number | undefined,
  ) {}

  /** Copies what is new, and says whether there was any. */
  async catchUp(): Promise<boolean> {
    this.#offset ??= this.lines === undefined ? 0 : await this.#startOfLast(this.lines);
    for (let hasGrown = false; ; hasGrown = true) {
      const { offset, data, run } = await this.#read(this.#offset);
      const isReplaced = run !== (this.#run ?? run);
      this.#run = run;
      if (isReplaced || offset < this.#offset) {
        const what = isReplaced ? "A new task has taken the id" : "The file was cut short";
        tell(`${what}. Starting again from its beginning.`);
        this.#offset = 0;
        continue;
      }
      this.#offset += data.length;
      await this.#write(data);
      // Going on until a read is empty would never end for a task that keeps writing.
      if (data.length < PIECE_BYTES) return hasGrown || data.length > 0;
    }
  }

  #read(offset: number) {
    return this.operator.readLog({ ...this.query, offset });
  }

  async #startOfLast(lines: number): Promise<number> {
    const last = await this.#read(-1);
    const size = last.offset + last.data.length;
    if (lines === 0) return size;
    let wanted = lines;
    // The last byte ends the last line, whether or not it is a newline.
    for (let end = size - 1; end > 0; end -= PIECE_BYTES) {
      const { offset, data } = await this.#read(Math.max(0, end - PIECE_BYTES));
      for (let index = Math.min(data.length, end - offset) - 1; index >= 0; index--) {
        if (data[index] === NEWLINE && --wanted === 0) return offset + index + 1;
      }
    }
    return 0;
  }

  /** A file or a pipe gets the bytes as they are. */
  #write(data: Buffer): Promise<unknown> {
    const output = process.stdout.isTTY ? this.#decoder.write(data).replace(/[^\t\n\r]+/g, printable) : data;
    return new Promise((resolve) => process.stdout.write(output, resolve));
  }
}
