import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps, type RequestOptions } from "node:https";

/** Twice what any real site needs, so that only a loop reaches it. */
export const MAX_REDIRECTS = 20;

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/**
 * The answer at the end of a URL's redirects. `options.timeout` is how long a connection may be silent.
 * It uses Node's own client, which loads no file later: the fetcher calls it after giving up its rights.
 */
export async function httpGet(start: URL, options: RequestOptions): Promise<IncomingMessage> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await getOnce(url, options);
    const { location } = response.headers;
    if (!REDIRECTS.has(response.statusCode ?? 0) || location === undefined) return response;
    response.destroy();
    url = new URL(location, url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

function getOnce(url: URL, options: RequestOptions): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    if (!/^https?:$/.test(url.protocol))
      throw new Error(`it leads to ${url.protocol}, which is not http or https`);
    const request = (url.protocol === "https:" ? getHttps : getHttp)(url, { ...options, agent: false });
    let response: IncomingMessage | undefined;
    request.on("error", reject).on("response", (answer) => {
      response = answer;
      resolve(answer);
    });
    request.on("timeout", () => {
      (response ?? request).destroy(new Error(`nothing arrived for ${(options.timeout ?? 0) / 1000} s`));
    });
  });
}
