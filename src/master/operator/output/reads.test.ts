import { once } from "node:events";
import { createServer, get, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Response, type Response_GetState, type Response_GetTasks } from "../../../wire/generated/master.js";
import type { Task } from "../../../wire/generated/mesos.js";
import { decodeAs, MediaType } from "../../../wire/media.js";
import type { HttpError } from "../../http/exchange.js";
import { LazyList, Pieces } from "./pieces.js";
import { type Output, READ_LIMITS, type ReadLimits, Reads } from "./reads.js";
import { writeJson } from "./write-json.js";
import { writeProtobuf } from "./write-protobuf.js";

const PATIENCE = { timeout: 60_000 };

type Writers = Record<string, (output: Output) => Promise<void> | undefined>;

/** Only back-pressure keeps this from filling the memory. */
function* endless(): Iterable<string> {
  for (;;) yield "x".repeat(10_000);
}

const WRITERS: Writers = {
  "/endless": (output) => writeJson(output, new LazyList(endless())),
  "/small": (output) => writeJson(output, new Pieces({ a: 1, b: new LazyList([2, Promise.resolve(3)]) })),
};

async function serve(limits: Partial<ReadLimits>, writers = WRITERS) {
  const warn = vi.fn();
  const reads = new Reads({ warn }, { ...READ_LIMITS, patienceMs: PATIENCE.timeout, ...limits });
  const counts = { arrived: 0, ended: 0 };
  const server = createServer(async (request, response) => {
    counts.arrived++;
    await reads
      .serve(response, MediaType.json, async (output) => writers[request.url ?? ""]?.(output))
      .catch(({ status, headers }: HttpError) => response.writeHead(status, headers).end());
    counts.ended++;
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  const request = (path: string) =>
    get({ host: "127.0.0.1", port, path, agent: false }).on("error", () => {});
  const open = (path: string) =>
    new Promise<IncomingMessage>((resolve) => request(path).on("response", resolve));
  const reach = (name: keyof typeof counts, count: number) =>
    vi.waitFor(() => expect(counts[name]).toBe(count), PATIENCE);
  return { warn, counts, request, open, reach };
}

test("a small answer has a Content-Length", async () => {
  const response = await (await serve({})).open("/small");

  expect(response.headers["content-length"]).toBe("17");
  expect(await text(response)).toBe('{"a":1,"b":[2,3]}');
});

test("a read waits for a place, and one too many is refused", async () => {
  const { open, reach, counts } = await serve({ maxActive: 1, maxWaiting: 1, stallMs: PATIENCE.timeout });
  const active = await open("/endless");
  const waiting = open("/small");
  await reach("arrived", 2);

  const refused = await open("/small");
  expect(refused).toMatchObject({ statusCode: 503, headers: { "retry-after": "1" } });
  expect(counts.ended).toBe(1);

  active.destroy();
  expect((await waiting).statusCode).toBe(200);
});

test("a reader that leaves while it waits gives up its turn, and takes no place with it", async () => {
  const { open, request, reach } = await serve({ maxActive: 1, maxWaiting: 1, stallMs: PATIENCE.timeout });
  const active = await open("/endless");
  const impatient = request("/small");
  await reach("arrived", 2);
  impatient.destroy();
  await reach("ended", 1);

  const next = open("/small");
  await reach("arrived", 3);
  active.destroy();

  expect((await next).statusCode).toBe(200);
  expect((await open("/small")).statusCode).toBe(200);
});

test("a reader that stops reading is cut off, and can tell that its answer is incomplete", async () => {
  const { open, warn } = await serve({ maxActive: 1, stallMs: 200 });
  const stalled = await open("/endless");

  expect((await open("/small")).statusCode).toBe(200);

  expect(warn).toHaveBeenCalledWith(expect.anything(), expect.stringContaining("took nothing"));
  await expect(buffer(stalled)).rejects.toThrow();
});

test("slow readers give up their places, and the slowest go when there are too many", async () => {
  const { open, warn, reach, counts } = await serve({ maxActive: 1, patienceMs: 10, maxSlow: 2 });
  const [first] = [await open("/endless"), await open("/endless")];
  expect((await open("/small")).statusCode).toBe(200);
  await reach("ended", 1);
  expect(warn).not.toHaveBeenCalled();

  await open("/endless");
  await reach("ended", 2);

  expect(warn).toHaveBeenCalledWith(expect.anything(), expect.stringContaining("too many slow readers"));
  await expect(buffer(first)).rejects.toThrow();
  expect(counts.arrived).toBe(4);
});

test("a reader that is never done is cut off", async () => {
  const { request, reach, warn } = await serve({ totalMs: 100 });

  request("/endless").on("response", (response) => response.resume());

  await reach("ended", 1);
  expect(warn).toHaveBeenCalledWith(expect.anything(), expect.stringContaining("took over"));
});

test.for([
  { mediaType: MediaType.json, write: writeJson },
  { mediaType: MediaType.protobuf, write: writeProtobuf },
])(
  "a large message in $mediaType arrives whole, and other work goes on meanwhile",
  async ({ mediaType, write }) => {
    const tasks: Task[] = [];
    // The list ends only once the event loop has turned, which it cannot if writing never pauses.
    function* growing(): Iterable<Task> {
      let hasTurned = false;
      setImmediate(() => {
        hasTurned = true;
      });
      while (tasks.length < 5000 || !hasTurned) {
        if (tasks.length > 500_000) throw new Error("Writing never paused");
        const id = { value: `tâche-${tasks.length}` };
        const task: Task = { name: "", task_id: id, framework_id: id, agent_id: id, state: "TASK_RUNNING" };
        tasks.push(task);
        yield task;
      }
    }
    const get_tasks = new Pieces<Response_GetTasks>({ tasks: new LazyList(growing()) });
    const get_state = new Pieces<Response_GetState>({ get_tasks, get_agents: {} });
    const answer = new Pieces<Response>({ type: "GET_STATE", get_state });
    const { open } = await serve({}, { "/": (output) => write(output, answer, Response) });

    const received = decodeAs(mediaType, Response, await buffer(await open("/")));

    expect(received).toEqual({ type: "GET_STATE", get_state: { get_tasks: { tasks }, get_agents: {} } });
  },
);
