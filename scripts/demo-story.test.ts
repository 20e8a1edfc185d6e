import { expect, test } from "vitest";
import { Story } from "./demo-story.js";

function storyUpToTheWait(): Story {
  const story = new Story(() => {});
  for (const step of ["running", "removing", "held", "waiting"] as const) story.tell(step, step, 100);
  return story;
}

test("the demo fails on an offer that no confirmation came before", () => {
  expect(() => storyUpToTheWait().tell("offered", "", 200)).toThrow(
    '"offered" came where "confirmed" should have',
  );
});

test("the demo fails on an offer that was made before the confirmation, whichever it learned of first", () => {
  const story = storyUpToTheWait();
  story.tell("confirmed", "", 300);
  expect(() => story.tell("offered", "", 299)).toThrow('"offered" happened before "confirmed"');
});
