import { createServer } from "node:http";
import { Duplex } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { arbitraryDamage, fuzzRuns } from "../testing/arbitraries.js";
import { PlainParser } from "./parser.js";

const post = (headers, body = "", path = "/master/a.B") =>
  `POST ${path} HTTP/1.1\r\n${[...headers, "", ""].join("\r\n")}${body}`;
const SIZED = post(["Host: ", "Accept: first", "ACCEPT:  last ", "Content-Length: 2"], "hi");
const CHUNKED = post(
  ["Connection: Keep-Alive", "Transfer-Encoding: chunked"],
  "A\r\n0123456789\r\n0\r\n\r\n",
);
const EMPTY = post(["Libprocess-From: slave(1)@127.0.0.1:5051"], "", "/slave%281%29/c.D");

const parse = (text, start = 0) =>
  new PlainParser(100, (head) => head).parse(Buffer.from(text, "latin1"), start);

/** The requests that the parser takes, up to the first that it does not. */
function parseAll(bytes) {
  const parser = new PlainParser(100, (head) => head);
  const requests = [];
  let end = 0;
  for (let parsed = parser.parse(bytes, 0); parsed.kind === "request"; parsed = parser.parse(bytes, end)) {
    requests.push({ ...parsed.route, body: parsed.body.toString("latin1") });
    end = parsed.end;
  }
  return { requests, end };
}

async function parseWithNode(bytes) {
  const requests = [];
  const server = createServer({ requireHostHeader: false }, (incoming, response) => {
    const headers = new Map(
      Object.entries(incoming.headersDistinct).map(([name, all]) => [name, all.at(-1)]),
    );
    // The length shows in the body.
    headers.delete("content-length");
    const request = { path: incoming.url, headers, body: "" };
    requests.push(response.shouldKeepAlive ? request : "closes its connection");
    incoming.on("data", (part) => (request.body += part.toString("latin1")));
    incoming.on("end", () => (request.isWhole = true));
  }).on("clientError", (error) => requests.push(error));
  const socket = new Duplex({ read() {}, write: (_data, _encoding, done) => done() });
  server.emit("connection", socket);
  socket.push(bytes);
  await new Promise(setImmediate);
  socket.destroy();
  return requests;
}

it("takes a body by its length, in one chunk, or absent", () => {
  const { requests, end } = parseAll(Buffer.from(SIZED + CHUNKED + CHUNKED + EMPTY));
  expect(requests.map(({ path, body }) => [path, body])).toEqual([
    ["/master/a.B", "hi"],
    ["/master/a.B", "0123456789"],
    ["/master/a.B", "0123456789"],
    ["/slave%281%29/c.D", ""],
  ]);
  expect(requests[0].headers.get("accept")).toBe("last");
  expect(end).toBe((SIZED + CHUNKED + CHUNKED + EMPTY).length);
});

it("asks for no new route when only the length changes", () => {
  let asked = 0;
  const parser = new PlainParser(100, () => ++asked);
  const routed = (body, type = "a/b") => {
    const bytes = Buffer.from(post([`Content-Length: ${body.length}`, `Content-Type: ${type}`], body));
    const parsed = parser.parse(bytes, 0);
    return [parsed.route, parsed.body.toString()];
  };
  expect([routed("hi"), routed("0123456789"), routed("hi", "c/d")]).toEqual([
    [1, "hi"],
    [1, "0123456789"],
    [2, "hi"],
  ]);
});

it("waits at every cut, and never for more bytes than the request has", () => {
  for (const request of [SIZED, CHUNKED, EMPTY]) {
    for (let length = 1; length < request.length; length++) {
      const { kind, neededBytes, hasHead } = parse(SIZED + request.slice(0, length), SIZED.length);
      expect([kind, hasHead]).toEqual(["partial", request.slice(0, length).includes("\r\n\r\n")]);
      expect(neededBytes).toBeGreaterThan(length);
      expect(neededBytes).toBeLessThanOrEqual(request.length);
    }
  }
});

it.each([
  ["another method, from its first byte", "G"],
  ["HTTP/1.0", SIZED.replace("1.1", "1.0")],
  ["a query", post([], "", "/a/b?c")],
  ["bare line feeds", "POST /a/b HTTP/1.1\n\n"],
  ["a folded header", post(["A: b", " c"])],
  ["a space before a colon", post(["Content-Length : 2"], "hi")],
  ["two lengths", post(["Content-Length: 2", "content-length: 2"], "hi")],
  ["a folded length", post(["A: b", "Content-Length: 2", " 2"], "hi")],
  ["a signed length", post(["Content-Length: +2"], "hi")],
  ["a length and chunks", post(["Content-Length: 2", "Transfer-Encoding: chunked"], "hi")],
  ["another coding", post(["Transfer-Encoding: gzip, chunked"])],
  ["two chunks", post(["Transfer-Encoding: chunked"], "1\r\na\r\n1\r\nb\r\n0\r\n\r\n")],
  ["a chunk extension", post(["Transfer-Encoding: chunked"], "1;x\r\na\r\n0\r\n\r\n")],
  ["trailers", post(["Transfer-Encoding: chunked"], "1\r\na\r\n0\r\nA: b\r\n\r\n")],
  ["a long body, by its length alone", post(["Content-Length: 101"])],
  ["a long chunk, by its length alone", post(["Transfer-Encoding: chunked"], "65\r\n")],
  ["a head without end", `POST /${"a".repeat(5000)}`],
  ["a connection that closes", post(["Connection: close"])],
  ["a zipped body", post(["Content-Encoding: gzip"])],
  ["an expectation", post(["Expect: 100-continue"])],
  ["a browser's origin", post(["Origin: http://example.test"])],
  ["a browser's site", post(["Sec-Fetch-Site: cross-site"])],
])("leaves %s to Node", (_name, text) => {
  expect(parse(text)).toEqual({ kind: "unusual" });
});

it("leaves a head without a route to Node, before its body comes", () => {
  const parser = new PlainParser(100, () => undefined);
  expect(parser.parse(Buffer.from(post(["Content-Length: 2"])), 0)).toEqual({ kind: "unusual" });
});

it("reads whatever it takes of damaged input exactly as Node does", async () => {
  const headers = [
    "Content-Length: 1",
    "Transfer-Encoding: chunked",
    "Connection: close",
    "Connection: upgrade",
  ];
  const pieces = [
    "\r\n",
    "\n",
    "\r",
    " ",
    "\t",
    ":",
    "0",
    "f",
    ";",
    ...headers.map((header) => `\r\n${header}`),
  ];
  const valid = fc.array(fc.constantFrom(SIZED, CHUNKED, EMPTY), { minLength: 1, maxLength: 3 });
  let damagedAndTaken = 0;
  const property = fc.asyncProperty(valid, arbitraryDamage(pieces), async (texts, spoil) => {
    const bytes = Buffer.from(spoil(Buffer.from(texts.join(""))));
    const { requests, end } = parseAll(bytes);
    if (end === 0) return;
    if (!texts.join("").startsWith(bytes.toString("latin1", 0, end))) damagedAndTaken++;
    const expected = requests.map((request) => ({ ...request, isWhole: true }));
    expect(await parseWithNode(bytes.subarray(0, end))).toEqual(expected);
  });
  await fc.assert(property, fuzzRuns(5000));
  expect(damagedAndTaken).toBeGreaterThan(100);
});
