import type { Dispatcher } from "undici";
import type { Credential } from "../flags/credentials.js";
import { readTls } from "../flags/libprocess-variables.js";
import { describeError } from "../system/errors.js";
import { parseMesosJson } from "../wire/json.js";
import { connectorFor } from "../wire/tls/dial.js";
import { withoutPassword } from "../zookeeper/flags.js";
import { MasterError } from "./errors.js";

const DEFAULT_PORT = "5050";

/** A standby redirects once. More than a few hops is a loop among masters that have no leader. */
const MAX_REDIRECTS = 5;

/** A master that has sent nothing for this long is taken to be out of reach. */
const SILENCE_TIMEOUT_MS = 75_000;

/** Just under the longest string that Node can hold. The state of 100,000 tasks is about a fifth of it. */
export const MAX_RESPONSE_BYTES = 500 * 1024 * 1024;

/** A refusal is one sentence. Anything longer is some other server's error page. */
const MAX_REFUSAL_CHARS = 1000;

/** A master sends requests only to Mesos, and need not load all this at every start. */
let loading: Promise<typeof import("undici")> | undefined;

/** Its idle sockets do not keep a process alive, so it needs no closing. */
let sharedDispatcher: Dispatcher | undefined;

/** Like Mesos's own clients, it speaks TLS to every address once LIBPROCESS_SSL_ENABLED is set. */
function createDispatcher({ Agent }: typeof import("undici")): Dispatcher {
  const tls = readTls(process.env, "client");
  const connect = tls && connectorFor(tls);
  return new Agent({ headersTimeout: SILENCE_TIMEOUT_MS, bodyTimeout: SILENCE_TIMEOUT_MS, connect });
}

/** Takes `host`, `host:port`, `master@host:port` or an HTTP URL. */
export function masterUrl(master: string): URL {
  const address = master.trim().replace(/^master@/, "");
  const withScheme = address.includes("://") ? address : `http://${address}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.username + url.password !== "") {
    const shown = JSON.stringify(withoutPassword(address));
    throw new MasterError(
      `Cannot use ${shown} as a master's address. Give host:port, an http:// URL or a zk:// address.`,
    );
  }
  if (withScheme !== address && !/:\d+(\/|$)/.test(address)) url.port = DEFAULT_PORT;
  if (!url.pathname.endsWith("/")) url.pathname += "/";
  return url;
}

export interface Request {
  /** Sent by HTTP Basic authentication, also to the leader that a standby redirects to. */
  readonly credential?: Credential;
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes it a POST. */
  readonly body?: Uint8Array;
  readonly signal?: AbortSignal;
  /** The caller watches the response's body for silence itself. */
  readonly isStream?: boolean;
  /**
   * ZooKeeper has named this master. If it redirects, it has yet to hear of its election, and the master that it names
   * may be frozen. So that is taken for a 503.
   */
  readonly isElected?: boolean;
}

export interface Reply extends Pick<Dispatcher.ResponseData, "headers" | "body"> {
  /** Where the reply came from, after any redirects. */
  readonly url: URL;
}

/** Follows redirects, and throws a `MasterError` for anything but success. The caller consumes the body. */
export async function send(firstUrl: URL, outgoing: Request = {}): Promise<Reply> {
  const { credential, body, signal, isStream } = outgoing;
  const headers = { ...outgoing.headers, ...(credential && { authorization: basic(credential) }) };
  const method = body === undefined ? "GET" : "POST";
  loading ??= import("undici");
  const undici = await loading;
  sharedDispatcher ??= createDispatcher(undici);
  const dispatcher = sharedDispatcher;
  const options = { dispatcher, method, headers, body, signal, bodyTimeout: isStream ? 0 : undefined };
  let url = firstUrl;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await undici.request(url, options).catch((error: unknown) => {
      throw noAnswer(url, error);
    });
    const reply = { url, headers: response.headers, body: response.body };
    const status = response.statusCode;
    if (status < 300) return reply;
    const text = (await readBody(reply)).toString().trim().slice(0, MAX_REFUSAL_CHARS);
    const { location } = response.headers;
    if (status !== 307 || typeof location !== "string" || !URL.canParse(location, url.href)) {
      throw new MasterError(`${url.host} answered ${status}${text && `: ${text}`}`, status);
    }
    if (outgoing.isElected) throw new MasterError(`${url.host} does not lead yet. Try again.`, 503);
    url = new URL(location, url);
    if (credential && firstUrl.protocol === "https:" && url.protocol !== "https:")
      throw new MasterError(
        `${firstUrl.host} redirects to ${url.origin}, where the secret would go unencrypted`,
        status,
      );
  }
  throw new MasterError(`No master behind ${firstUrl.host} leads: it redirected over ${MAX_REDIRECTS} times`);
}

function basic({ principal, secret }: Credential): string {
  return `Basic ${Buffer.from(`${principal}:${secret}`).toString("base64")}`;
}

/** Sends a request, and reads its whole reply. */
export async function exchange(url: URL, outgoing?: Request): Promise<{ url: URL; body: Buffer }> {
  const reply = await send(url, outgoing);
  return { url: reply.url, body: await readBody(reply) };
}

async function readBody({ url, body }: Reply): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let totalBytes = 0;
  try {
    for await (const chunk of body) {
      totalBytes += chunk.length;
      if (totalBytes > MAX_RESPONSE_BYTES)
        throw new Error(`the response is over ${MAX_RESPONSE_BYTES} bytes`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw noAnswer(url, error);
  }
  return Buffer.concat(chunks);
}

/** Reads a JSON endpoint, trusting it to have the shape `T`. */
export async function getJson<T>(url: URL, outgoing?: Request): Promise<T> {
  const { body } = await exchange(url, outgoing);
  return understand(url, () => parseMesosJson(body.toString()));
}

/** Runs a decoder, and blames the sender if it throws. */
export function understand<T>(sender: URL, decode: () => T): T {
  try {
    return decode();
  } catch (cause) {
    throw new MasterError(`Cannot understand ${sender.host}: ${describeError(cause)}`, undefined, { cause });
  }
}

export function noAnswer(url: URL, cause: unknown): MasterError {
  return new MasterError(`No answer from ${url.host}: ${describeError(cause)}`, undefined, { cause });
}
