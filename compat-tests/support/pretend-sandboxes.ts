import type { Answer } from "./libprocess.js";

/** A stock agent's `/state` and `/files/read`, for executors whose output the test writes. A command task is its own. */
export class PretendSandboxes {
  /** The header without which it answers 401, as under `--authenticate_http_readonly`. */
  authorization: string | undefined;
  readonly #executors = new Map<string, { frameworkId: string; id: string; list: string }>();
  readonly #files = new Map<string, Buffer>();
  #run = 0;

  write(frameworkId: string, executorId: string, file: string, data: string | Buffer): void {
    const directory = `/sandboxes/${frameworkId}/${executorId}/${this.#run}`;
    this.#executors.set(directory, { frameworkId, id: executorId, list: "executors" });
    const path = `${directory}/${file}`;
    this.#files.set(path, Buffer.concat([this.#files.get(path) ?? Buffer.alloc(0), Buffer.from(data)]));
  }

  /** Lists every executor as ended. What is written from now on goes to new sandboxes. */
  complete(): void {
    for (const executor of this.#executors.values()) executor.list = "completed_executors";
    this.#run++;
  }

  answer(target: string, authorization?: string): Answer {
    if (this.authorization !== undefined && authorization !== this.authorization) return { status: 401 };
    if (target === "/state") {
      const frameworks = Array.from(this.#executors, ([directory, { frameworkId, id, list }]) => ({
        id: frameworkId,
        [list]: [{ id, directory }],
      }));
      // As it writes the limit of a task that has none.
      return { status: 200, json: `{"limits":{"cpus":Infinity},"frameworks":${JSON.stringify(frameworks)}}` };
    }
    const [, directory] = /^\/files\/browse\?path=(.*)$/.exec(target) ?? [];
    if (directory !== undefined) {
      const listed = [...this.#files]
        .filter(([path]) => path.startsWith(directory))
        .map(([path, { length }]) => ({ path, size: length, mtime: 0, mode: "-rw-r--r--" }));
      return listed.length > 0 ? { status: 200, json: JSON.stringify(listed) } : { status: 404 };
    }
    const [, path = "", offset, length] =
      /^\/files\/read\?path=(.*)&offset=(.*)&length=(.*)$/.exec(target) ?? [];
    const content = this.#files.get(path);
    if (!content) return { status: 404 };
    const start = offset === "-1" ? content.length : Math.min(Number(offset), content.length);
    const data = content.subarray(start, start + Number(length)).toString("latin1");
    // The file's bytes go into the string as they are, valid UTF-8 or not.
    return { status: 200, json: Buffer.from(JSON.stringify({ data, offset: start }), "latin1") };
  }
}
