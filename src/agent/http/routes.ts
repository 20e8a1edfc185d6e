import type { IncomingMessage, RequestListener } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { Verbosity } from "../../log/verbosity.js";
import { describeError } from "../../system/errors.js";
import { isBrowsersRead } from "../../wire/browsers.js";
import { TooLargeError, WireError } from "../../wire/errors.js";
import { Response as Answer, Call, type Response_GetTasks } from "../../wire/generated/agent.js";
import { isTerminal } from "../../wire/meanings.js";
import { encodeAs, MediaType } from "../../wire/media.js";
import { connectionOf } from "../../wire/server.js";
import type { Access } from "../access.js";
import { AGENT_ACTOR } from "../protocol.js";
import type { FrameworkView, Inventory } from "../tasks/frameworks.js";
import { wireTaskOf } from "../tasks/wire-task.js";
import { acceptedType, badRequest, readCall } from "./calls.js";
import { serveExecutorCall } from "./executor-api.js";
import { listSandboxDirectory, readSandboxFile } from "./files.js";
import { type AgentView, stateOf, VERSION } from "./state.js";

/** Every call that this agent answers is a few bytes. */
const MAX_CALL_BYTES = 1024 * 1024;

const PREFIXES = ["", `/${AGENT_ACTOR}`];

export function createHttpHandler(access: Access, agent: AgentView): RequestListener {
  const app = new Hono<{ Bindings: HttpBindings }>({ strict: false });
  const admit = ({ incoming }: HttpBindings, caller: "reader" | "executor") => {
    const message = access.refusalOf(incoming, caller);
    if (message !== undefined) throw new HTTPException(403, { message });
  };
  for (const prefix of PREFIXES) {
    app.all(`${prefix}/health`, (c) => c.body(null));
    app.post(`${prefix}/api/v1/executor`, (c) => {
      admit(c.env, "executor");
      return serveExecutorCall(agent, c.env);
    });
  }
  // Every route below this is for readers.
  app.use((c, next) => {
    admit(c.env, "reader");
    return next();
  });
  for (const prefix of PREFIXES) {
    app.all(`${prefix}/state`, (c) => c.json(stateOf(agent)));
    app.post(`${prefix}/api/v1`, (c) => serveCall(agent, c.env.incoming));
    for (const path of ["/api/v1", "/api/v1/executor"]) {
      app.all(prefix + path, (c) => c.text("Send calls with POST.", 405, { Allow: "POST" }));
    }
  }
  app.all("/version", (c) => c.json(VERSION));
  app.all("/logging/toggle", (c) => {
    const { method = "", headers } = c.env.incoming;
    // The agent has no pages of its own, so any that asks is a stranger's.
    if (headers.origin ?? headers["sec-fetch-site"] ?? isBrowsersRead(method, headers))
      return c.text("A browser may not change the logging level. Use curl.", 403);
    const author = { address: connectionOf(c.env.incoming).remoteAddress };
    const { status, text } = Verbosity.of(agent.log).toggle(new URL(c.req.url).searchParams, author);
    return c.text(text, status);
  });
  app.all("/files/read", async (c) => respond(MediaType.json, await readSandboxFile(agent, c.req.query())));
  app.all("/files/browse", async (c) => c.json(await listSandboxDirectory(agent, c.req.query())));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return c.text(error.message, error.status);
    if (error instanceof WireError) return c.text(error.message, error instanceof TooLargeError ? 413 : 400);
    agent.log.error({ err: error, path: c.req.path }, "An HTTP request failed");
    return c.text(describeError(error), 500);
  });
  return getRequestListener(app.fetch, { hostname: "localhost", overrideGlobalObjects: false });
}

function respond(mediaType: MediaType, body: Uint8Array): Response {
  return new Response(body, { headers: { "Content-Type": mediaType } });
}

async function serveCall(agent: AgentView, request: IncomingMessage): Promise<Response> {
  const call = await readCall(request, Call, MAX_CALL_BYTES);
  const accepted = acceptedType(request);
  return respond(accepted, encodeAs(accepted, Answer, answer(agent, call)));
}

function answer(agent: AgentView, { type }: Call): Answer {
  switch (type) {
    case "GET_HEALTH":
      return { type, get_health: { healthy: true } };
    case "GET_FRAMEWORKS": {
      const { frameworks, completedFrameworks } = agent.frameworks.inventory();
      const entryOf = ({ info }: FrameworkView) => ({ framework_info: info });
      const get_frameworks = {
        frameworks: frameworks.map(entryOf),
        completed_frameworks: completedFrameworks.map(entryOf),
      };
      return { type, get_frameworks };
    }
    case "GET_TASKS":
      return { type, get_tasks: tasksOf(agent.frameworks.inventory()) };
    case undefined:
      throw badRequest("The call has no known 'type'.");
    default:
      throw new HTTPException(501, {
        message: `This agent does not answer ${type}, only GET_HEALTH, GET_FRAMEWORKS and GET_TASKS.`,
      });
  }
}

function tasksOf({ frameworks, completedFrameworks }: Inventory): Response_GetTasks {
  const held = frameworks.flatMap((framework) => framework.held.map(wireTaskOf));
  return {
    pending_tasks: held.filter(({ state }) => state === "TASK_STAGING"),
    launched_tasks: held.filter(({ state }) => state !== "TASK_STAGING" && !isTerminal(state)),
    terminated_tasks: held.filter(({ state }) => isTerminal(state)),
    completed_tasks: [...frameworks, ...completedFrameworks].flatMap(({ completed }) =>
      completed.map(wireTaskOf),
    ),
  };
}
