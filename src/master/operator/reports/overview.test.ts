import { expect, test, vi } from "vitest";
import { idle } from "../../../cluster/testing/scenes.js";
import { describeOverdue } from "../../../reports/words/overview.js";
import * as clock from "../../../system/clock.js";
import { Pacer } from "../output/pacer.js";
import { overviewReport } from "./overview.js";

test("a framework is named once it has sat on an offer for 30 seconds", async () => {
  const { world, app } = idle();
  vi.spyOn(clock, "nowMs").mockImplementation(() => world.nowMs);
  const { take, show } = overviewReport({ config: {}, info: world.state.master, electedMs: 0 });
  const overview = () => show(take(world.snapshot()), new Pacer());

  world.advance(29_000);
  expect((await overview()).overdue_offers).toEqual([]);
  world.advance(2000);
  const { overdue_offers, now } = await overview();
  expect(overdue_offers.map((row) => [row.framework.id, describeOverdue(row, now)])).toEqual([
    [app.id, "has left 1 offer unanswered, for up to 31s."],
  ]);
});
