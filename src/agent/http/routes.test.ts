import { writeFile } from "node:fs/promises";
import { describe, expect, it } from "vitest";
import { Response as Answer, Call } from "../../wire/generated/agent.js";
import { decodeAs, encodeAs, MediaType } from "../../wire/media.js";
import { createRegisteredFixture, WAIT } from "../testing/fixture.js";
import { framework, shellTask } from "../testing/scripted-master.js";

async function createClient() {
  const fixture = await createRegisteredFixture({ executor_environment_variables: '{"KEY": "secret"}' });
  const request = (path: string, init?: RequestInit) =>
    fetch(`http://127.0.0.1:${fixture.agent.port}${path}`, init);
  return {
    ...fixture,
    request,
    readFile: (path: string, query = "offset=0") =>
      request(`/files/read?path=${encodeURIComponent(path)}&${query}`),
    async call(type: Call["type"], media: MediaType = MediaType.json) {
      const headers = { "Content-Type": media, Accept: media };
      const response = await request("/api/v1", {
        method: "POST",
        headers,
        body: encodeAs(media, Call, { type }),
      });
      expect(response.headers.get("content-type")).toBe(media);
      return decodeAs(media, Answer, new Uint8Array(await response.arrayBuffer()));
    },
    async runToEnd(id: string, command: string, frameworkId = "f") {
      fixture.master.launch(shellTask(id, command), framework(frameworkId));
      await fixture.master.update(id, "TASK_FINISHED");
      await fixture.master.ping();
    },
  };
}

describe("the agent's endpoints", () => {
  it("take no executor's call from a web page", async () => {
    const { request } = await createClient();
    const body = '{"type": "HEARTBEAT", "framework_id": {"value": "f"}, "executor_id": {"value": "e"}}';
    const statusWith = async (extra: object) => {
      const headers = { "Content-Type": MediaType.json, ...extra };
      return (await request("/api/v1/executor", { method: "POST", headers, body })).status;
    };
    expect([await statusWith({}), await statusWith({ Origin: "http://page.test" })]).toEqual([202, 403]);
  });

  it("show live and completed frameworks, their tasks and their sandboxes", async () => {
    const { master, request, call, runToEnd, readFile } = await createClient();
    master.launch(shellTask("live", WAIT));
    await runToEnd("done", "echo hello", "g");

    expect((await request("/health")).status).toBe(200);
    expect(await (await request("/version")).json()).toMatchObject({ version: "1.12.0" });
    expect((await call("GET_HEALTH", MediaType.protobuf)).get_health).toEqual({ healthy: true });
    expect((await call("GET_FRAMEWORKS")).get_frameworks).toMatchObject({
      frameworks: [{ framework_info: { name: "f" } }],
      completed_frameworks: [{ framework_info: { name: "g" } }],
    });
    expect((await call("GET_TASKS")).get_tasks).toMatchObject({
      launched_tasks: [{ name: "live", state: "TASK_RUNNING" }],
      completed_tasks: [{ name: "done", state: "TASK_FINISHED" }],
    });

    const text = await (await request("/slave(1)/state")).text();
    const state = JSON.parse(text);
    expect(text).not.toContain("secret");
    expect(state.frameworks).toMatchObject([
      { executors: [{ id: "live", tasks: [{ state: "TASK_RUNNING" }] }] },
    ]);
    const { directory } = state.completed_frameworks[0].completed_executors[0];
    expect(await (await readFile(`${directory}/stdout`)).json()).toEqual({ data: "hello\n", offset: 0 });
  });

  it("refuse bad calls with Mesos's statuses", async () => {
    const { request } = await createClient();
    const post = async (body: string, headers: Record<string, string> = {}) => {
      const init = { method: "POST", body, headers: { "Content-Type": MediaType.json, ...headers } };
      return (await request("/api/v1", init)).status;
    };
    expect((await request("/api/v1")).status).toBe(405);
    expect(await post("{}", { "Content-Type": "text/plain" })).toBe(415);
    expect(await post('{"type":"GET_HEALTH"}', { Accept: "text/html" })).toBe(406);
    expect([await post("{"), await post("{}")]).toEqual([400, 400]);
    expect(await post('{"type":"GET_CONTAINERS"}')).toBe(501);
    expect(await post(" ".repeat(1024 * 1024 + 1))).toBe(413);
  });
});

describe("/files/read", () => {
  it("gives a file's size, or its bytes as they are, 64 KB at a time", async () => {
    const { runToEnd, readFile, sandbox } = await createClient();
    await runToEnd("t", "printf 'a\\377\\n\"z'; head -c 100000 /dev/zero > large; ln -s stdout alias");
    const read = async (path: string, query: string) =>
      JSON.parse(Buffer.from(await (await readFile(path, query)).arrayBuffer()).toString("latin1"));

    expect(await read(`${sandbox("t")}/stdout`, "offset=-1")).toEqual({ data: "", offset: 5 });
    expect(await read(`${sandbox("t")}/alias`, "offset=1&length=3")).toEqual({ data: '\xff\n"', offset: 1 });
    expect(await read("/frameworks/f/executors/t/runs/latest/stdout", "offset=9")).toEqual({
      data: "",
      offset: 9,
    });
    expect((await read(`${sandbox("t")}/large`, "offset=0")).data).toHaveLength(65_536);
  });

  it("serves nothing but regular files inside the named sandbox", async () => {
    const { runToEnd, readFile, sandbox, workDir } = await createClient();
    await writeFile(`${workDir}/private`, "private");
    await runToEnd("other", "true");
    await runToEnd(
      "t",
      `ln -s ${workDir}/private file; ln -s ${workDir} dir; ln -s ${sandbox("other")} peer; mkfifo pipe`,
    );
    const statusOf = async (path: string, query?: string) => (await readFile(path, query)).status;

    const outside = ["file", "dir/private", "peer/stdout", `${"../".repeat(8)}private`, "absent"];
    for (const name of outside) expect(await statusOf(`${sandbox("t")}/${name}`), name).toBe(404);
    expect(await statusOf(`${workDir}/checkpoints/agent`)).toBe(404);
    expect(await statusOf("/frameworks/../../../private")).toBe(404);
    for (const path of ["", sandbox("t"), `${sandbox("t")}/pipe`])
      expect(await statusOf(path), path).toBe(400);
    expect(await statusOf(`${sandbox("t")}/stdout`, "offset=-2")).toBe(400);
  });
});
