import { text } from "node:stream/consumers";
import { expect, it, vi } from "vitest";
import { MediaType } from "../../wire/media.js";
import { httpGet } from "../http-get.js";
import { serve } from "../testing/fixture.js";
import { EventStream, HEARTBEAT_MS } from "./event-stream.js";

it("sends an idle executor heartbeats", async () => {
  const port = await serve((_request, response) => {
    vi.useFakeTimers({ toFake: ["setInterval"] });
    const stream = new EventStream(response, MediaType.json);
    vi.advanceTimersByTime(2 * HEARTBEAT_MS);
    vi.useRealTimers();
    stream.close();
  });
  const body = await text(await httpGet(new URL(`http://127.0.0.1:${port}`), {}));
  expect(body).toBe('20\n{"type":"HEARTBEAT"}'.repeat(2));
});
