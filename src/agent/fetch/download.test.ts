import { execSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { Header, type HeaderData } from "tar";
import { describe, expect, it, onTestFinished } from "vitest";
import type { CommandInfo_URI } from "../../wire/generated/mesos.js";
import { hasProgram, serve } from "../testing/fixture.js";
import { Destination } from "./destination.js";
import { fetchAll } from "./download.js";

function createSandbox(stallMs = 60_000) {
  const home = mkdtempSync(join(tmpdir(), "holdfast-fetch-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const directory = join(home, "sandbox");
  mkdirSync(directory);
  return {
    home,
    directory,
    fetch: (...uris: CommandInfo_URI[]) =>
      fetchAll({ uris, directory, user: undefined, stallMs, frameworksHome: home }),
    read: (name: string) => readFileSync(join(directory, name), "utf8"),
    modeOf: (name: string) => statSync(join(directory, name)).mode & 0o7700,
  };
}

/** A tar file of empty entries, which no archiver would agree to write. */
function tarOf(...entries: HeaderData[]): Buffer {
  const blocks = entries.map((entry) => {
    const block = Buffer.alloc(512);
    new Header({ type: "File", size: 0, mode: 0o644, ...entry }).encode(block);
    return block;
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

describe("fetching", () => {
  it("takes paths, file URIs and redirected HTTP, under the names and modes asked for", async () => {
    const { home, directory, fetch, read, modeOf } = createSandbox();
    writeFileSync(join(home, "a.gz"), gzipSync("plain"));
    const port = await serve(({ url }, response) =>
      url === "/old" ? response.writeHead(301, { Location: "new" }).end() : response.end(url),
    );
    await fetch(
      { value: "a.gz" },
      { value: `file://${home}/a.gz`, output_file: "kept.gz", extract: false },
      { value: `${home}/a.gz`, output_file: "tool.gz", executable: true },
      { value: `http://127.0.0.1:${port}/old`, output_file: "sub/dir/page" },
    );
    expect(readdirSync(directory).sort()).toEqual(["a", "a.gz", "kept.gz", "sub", "tool.gz"]);
    expect([read("a"), read("sub/dir/page"), modeOf("tool.gz"), modeOf("kept.gz")]).toEqual([
      "plain",
      "/new",
      0o700,
      0o600,
    ]);
  });

  for (const [name, pack, program, packageName] of [
    ["a.tar", "tar -cf", "tar", "tar"],
    ["a.tgz", "tar -czf", "gzip", "gzip"],
    ["a.tar.bz2", "tar -cjf", "bzip2", "bzip2"],
    ["a.txz", "tar -cJf", "xz", "xz-utils"],
    ["a.zip", "zip -qry", "zip", "zip"],
  ] as const) {
    it.runIf(hasProgram(program, packageName))(`unpacks ${name}, and fails if it is cut short`, async () => {
      const { home, fetch, read, modeOf } = createSandbox();
      const fill =
        "mkdir -p app/bin; seq 50000 > app/bin/run; chmod 4755 app/bin/run; touch app/empty; ln -s bin/run app/soft; ln app/bin/run app/hard";
      execSync(`${fill}; ${pack} ${name} app`, { cwd: home });
      const whole = readFileSync(join(home, name));
      writeFileSync(join(home, `cut-${name}`), whole.subarray(0, whole.length / 2));
      await fetch({ value: name }, { value: name });
      const content = readFileSync(join(home, "app/bin/run"), "utf8");
      expect([read("app/soft"), read("app/hard"), read("app/empty")]).toEqual([content, content, ""]);
      expect(modeOf("app/bin/run")).toBe(0o700);
      await expect(fetch({ value: `cut-${name}` })).rejects.toThrow(`fetching cut-${name} failed`);
    });
  }

  it("writes nothing outside the sandbox", async () => {
    const { home, fetch } = createSandbox();
    const outside = join(home, "outside");
    mkdirSync(outside);
    writeFileSync(join(outside, "file"), "intact");
    const door = { type: "SymbolicLink", path: "door", linkpath: "../outside" } as const;
    const archives: [string, HeaderData[]][] = [
      ["out of the sandbox", [{ path: "../outside/file" }]],
      ["out of the sandbox", [{ path: join(outside, "new") }]],
      ["out of the sandbox", [{ type: "Link", path: "hard", linkpath: "../outside/file" }]],
      ["through a link", [door, { path: "door/new" }]],
      ["through a link", [door, { type: "Directory", path: "door/new/" }]],
      ["through a link", [door, { type: "Link", path: "hard", linkpath: "door/file" }]],
      ["replace a link", [{ ...door, path: "soft", linkpath: "../outside/file" }, { path: "soft" }]],
      ["no file in the sandbox", [{ type: "Link", path: "hard", linkpath: "soft" }]],
      ["only files, directories and links", [{ type: "FIFO", path: "pipe" }]],
    ];
    for (const [cause, entries] of archives) {
      writeFileSync(join(home, "bad.tar"), tarOf(...entries));
      await expect(fetch({ value: "bad.tar" })).rejects.toThrow(cause);
    }
    for (const output_file of ["../outside/new", "door/new"]) {
      await expect(fetch({ value: "bad.tar", output_file })).rejects.toThrow(output_file);
    }
    expect(readdirSync(outside)).toEqual(["file"]);
    expect(readFileSync(join(outside, "file"), "utf8")).toBe("intact");
  });

  it("names the URI, without its password, and the cause", async () => {
    const { home, fetch } = createSandbox();
    const port = await serve(({ url }, response) => {
      if (url === "/absent") response.writeHead(404).end();
      else if (url === "/short")
        response.writeHead(200, { "Content-Length": 9 }).write("x", () => response.destroy());
      else response.writeHead(302, { Location: url === "/loop" ? url : `file://${home}/x` }).end();
    });
    const site = `127.0.0.1:${port}`;
    await expect(fetch({ value: `http://me:secret@${site}/absent` })).rejects.toThrow(
      `fetching http://${site}/absent failed: the server answered HTTP 404`,
    );
    const causes = { loop: "redirects more than", local: "not http or https", short: "reset" };
    for (const [path, cause] of Object.entries(causes))
      await expect(fetch({ value: `http://${site}/${path}` })).rejects.toThrow(cause);
    await expect(fetch({ value: `hdfs://${site}/x` })).rejects.toThrow("only paths");
    await expect(fetch({ value: home })).rejects.toThrow("not a regular file");
  });

  it("names a download without its query or fragment, and so unpacks a signed archive", async () => {
    const { directory, fetch } = createSandbox();
    const port = await serve(({ url }, response) =>
      response.end(url?.endsWith("?X-Sig=a/b") ? gzipSync(tarOf({ path: "inner" })) : ""),
    );
    await fetch({ value: `http://127.0.0.1:${port}/v1/app.tgz?X-Sig=a/b#c` });
    expect(readdirSync(directory).sort()).toEqual(["app.tgz", "inner"]);
    await expect(fetch({ value: `http://127.0.0.1:${port}?a/b` })).rejects.toThrow("it names no file");
  });

  it("shows no token of a signed URL, whatever goes wrong", async () => {
    const { directory, fetch } = createSandbox();
    const site = `127.0.0.1:${await serve(({ url }, response) => response.writeHead(url?.startsWith("/ok") ? 200 : 403).end())}`;
    mkdirSync(join(directory, "ok"));
    for (const value of [
      `http://${site}/app.tgz?sig=sesame`,
      `http://${site}/app.tgz?user=a@sesame&sig=x/sesame#sesame`,
      `http://${site}/ok?sig=sesame`,
      `http://sesame@${site}/app.tgz`,
      `s3a://key:sesame/sesame@${site}/app.tgz`,
    ]) {
      const { message } = await fetch({ value }).catch((error) => error);
      expect(message).toContain(`://${site}/`);
      expect(message).not.toContain("sesame");
    }
  });

  it.each(["before", "after"])("gives up on a server that stalls %s its headers", async (when) => {
    const port = await serve((_request, response) => when === "after" && response.write("x"));
    await expect(createSandbox(100).fetch({ value: `http://127.0.0.1:${port}/x` })).rejects.toThrow(
      "nothing arrived for 0.1 s",
    );
  });

  it("stops at its limits", async () => {
    const destination = new Destination(createSandbox().directory, { bytes: 5, entries: 2 });
    const add = (name: string) => destination.addFile(name, Readable.from([Buffer.from("abc")]), 0o644);
    await add("a");
    await expect(add("b")).rejects.toThrow("more than 5 bytes");
    await expect(add("c")).rejects.toThrow("more than 2 files");
  });
});
