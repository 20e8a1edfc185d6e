import fc from "fast-check";
import { it } from "vitest";
import { fuzzRuns } from "../wire/testing/arbitraries.js";
import { MOVES, type Move, play, setStage } from "./testing/moves.js";
import { Dice } from "./testing/odd-inputs.js";

const ALL = Object.keys(MOVES) as Move[];
const ODD = ALL.filter((move) => move.startsWith("odd"));
const PLAUSIBLE = ALL.filter((move) => !ODD.includes(move));

const seed = fc.noShrink(fc.noBias(fc.integer()));

// The world fails a run on a throw, on output that does not encode, on books that do not balance, and on a
// registry that does not recover to the same facts.
it.each([
  ["what peers do, in any order", PLAUSIBLE],
  ["any message that fits the schema, from any sender", [...PLAUSIBLE, ...ODD, ...ODD, ...ODD]],
])("keeps its invariants through %s", (_, moves) => {
  const step = fc.tuple(fc.noBias(fc.constantFrom(...moves, "restart" as const)), seed);
  const property = fc.property(seed, fc.array(step, { maxLength: 60, size: "max" }), (stageSeed, steps) => {
    const stage = setStage(new Dice(stageSeed));
    for (const [move, moveSeed] of steps) {
      const dice = new Dice(moveSeed);
      if (move === "restart") stage.world.restart({ emptyRegistry: dice.chance(0.1) });
      else if (dice.chance(0.3)) stage.world.gather(() => play(stage, move, dice));
      else stage.world.inOneTurn(() => play(stage, move, dice));
    }
  });
  fc.assert(property, fuzzRuns(25));
});
