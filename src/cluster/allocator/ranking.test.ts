import { expect, test } from "vitest";
import { IdSource } from "../model/id-source.js";
import { Pool } from "./pool.js";
import { Contender, Ranking } from "./ranking.js";

const ROUNDS = 20_000;

test("by lot, each wins by its weight, and gains nothing from the rounds that it sat out", () => {
  const { lot } = new IdSource("5e1f0c3a-7b2d-4c8e-9a61-0d3f4b5a6c7d");
  const [pool, ranking] = [new Pool(new Set()), new Ranking()];
  const members = [1, 3, 6].map((weight) => Object.assign(new Contender(`w${weight}`), { weight }));
  for (const member of members) ranking.setMember(member, true);
  const sharesAmong = (willing) => {
    const before = members.map(({ offersMade }) => offersMade);
    for (let round = 0; round < ROUNDS; round++) {
      const winner = ranking.inOrder(pool, lot).find((member) => willing.includes(member));
      winner.offersMade++;
      ranking.changed(winner);
    }
    return members.map(({ offersMade }, index) => (offersMade - before[index]) / ROUNDS);
  };
  const near = (...shares) => shares.map((share) => expect.closeTo(share, 1.5));
  expect(sharesAmong(members.slice(0, 2))).toEqual(near(0.25, 0.75, 0));
  expect(sharesAmong(members)).toEqual(near(0.1, 0.3, 0.6));
});
