import { expect, it } from "vitest";
import { CREATE_DISK, OPERATOR_OF_DB, reportProvider } from "../../../cluster/testing/operations.js";
import { idle } from "../../../cluster/testing/scenes.js";
import { Pacer } from "../output/pacer.js";
import { splitOf } from "./split.js";

it("counts the disk of a removal's pending operation as held", async () => {
  const { world, agent, app } = idle({ info: OPERATOR_OF_DB });
  reportProvider(agent);
  app.accept(agent, CREATE_DISK);
  const disk = async () => {
    const agents = world.snapshot().agentBooks();
    return (await splitOf(new Pacer(new AbortController().signal), agents)).disk;
  };
  expect(await disk()).toMatchObject({ used: 100, held: 0 });
  app.teardown();
  expect(await disk()).toMatchObject({ used: 0, held: 100 });
});
