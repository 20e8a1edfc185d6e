// Tries for the directory on each line of input, and prints the result. It ends with its input.
import { createInterface } from "node:readline";
import { describeError } from "../errors.js";
import { lockWorkDir } from "../work-dir.js";

console.log("ready");
for await (const directory of createInterface(process.stdin)) {
  console.log(await lockWorkDir(directory).then(() => "locked", describeError));
}
