/** What the commands that look at or change a running cluster have in common. */
import { MasterError } from "../../client/errors.js";
import { nameOfMaster } from "../../client/leader.js";
import { Operator } from "../../client/operator.js";
import type { Credential } from "../../flags/credentials.js";
import { parseFlags } from "../../flags/parse.js";
import { quote, splitOperands } from "../../flags/sources.js";
import { flag, type Settings, type ValuesOf } from "../../flags/table.js";
import { boolean } from "../../flags/values.js";
import { errorCode, FatalError } from "../../system/errors.js";
import { CREDENTIAL, credentialIn, explainSilence, explainUnauthenticated, MASTER } from "../access.js";
import { type Command, tell } from "../command.js";
import { statusForSignal } from "../signals.js";
import { EXIT, Exit } from "./exit.js";

export const JSON_OUTPUT = flag("json", boolean, "false", "Print JSON, for a script.");

const ACCESS = { master: MASTER, credential: CREDENTIAL };

export type Access = ValuesOf<typeof ACCESS>;

type Operands = readonly [string, ...string[]];

interface Definition<Own extends Settings> extends Pick<Command, "description" | "example"> {
  readonly name: string;
  /** As in its usage line: `FRAMEWORK`, `TASK [PATH]` or `MACHINE...`. */
  readonly operands?: string;
  readonly settings: Own;
  run(operator: Operator, config: ValuesOf<Own>, operands: Operands, access: Access): Promise<void>;
}

export function operatorCommand<Own extends Settings>(definition: Definition<Own>): Command {
  const { name, operands, description, example } = definition;
  const flags = { settings: { ...definition.settings, ...ACCESS }, variablePrefix: false } as const;
  return {
    usage: [name, operands, "[FLAGS]"].filter(Boolean).join(" "),
    description,
    example,
    flags,
    async run(args) {
      const { operands: words, rest } = splitOperands(flags, args);
      const { config, notices } = parseFlags(flags, rest, process.env);
      const given = checkOperands(definition, words);
      for (const notice of notices) tell(notice);

      const { master, credential = credentialIn(process.env) } = config as Access;
      const operator = new Operator({ master, credential });
      endWithReader();
      try {
        await definition.run(operator, config as ValuesOf<Own>, given, { master, credential });
        // A pager may take its time, and the way out of `main` does not wait long.
        await new Promise((resolve) => process.stdout.write("", resolve));
        return 0;
      } catch (thrown) {
        const error = thrown instanceof MasterError ? explained(thrown, master, credential) : thrown;
        if (!(error instanceof Exit)) throw error;
        tell(error.message);
        return EXIT[error.reason];
      }
    },
  };
}

function checkOperands(
  { operands = "", example }: Pick<Definition<Settings>, "operands" | "example">,
  words: readonly string[],
): Operands {
  const names = operands.split(" ").filter(Boolean);
  const extra = operands.endsWith("...") ? undefined : words[names.length];
  if (extra !== undefined) throw new FatalError(`Unexpected argument ${quote(extra)}. See --help.`);
  const missing = names.find((name, index) => !name.startsWith("[") && !words[index]);
  if (missing)
    throw new FatalError(`Name the ${missing.toLowerCase().replace("...", "")}, as in: ${example}`);
  return [words[0] ?? "", ...words.slice(1)];
}

/** As in any pipeline, the command ends when its reader does. */
function endWithReader(): void {
  process.stdout.on("error", (error) => {
    if (errorCode(error) === "EPIPE") process.exit(statusForSignal("SIGPIPE"));
    tell(`Cannot write the output: ${error.message}`);
    process.exit(1);
  });
}

function explained(error: MasterError, master: string, credential: Credential | undefined): Error {
  switch (error.status) {
    case undefined:
      return new Exit("noMaster", explainSilence(master, error));
    case 503:
      return new Exit("noMaster", error.message);
    case 401:
      return new Exit("notAllowed", explainUnauthenticated(master, credential));
    case 403:
      return new Exit("notAllowed", error.message);
    case 404:
      // Holdfast says what it did not find. Mesos says nothing, or only repeats the status.
      return /^\S+ answered 404(: 404 Not Found\.)?$/.test(error.message)
        ? new FatalError(`${nameOfMaster(master)} answered 404. This command needs a Holdfast master.`)
        : new Exit("notFound", error.message);
    default:
      return error;
  }
}

/** Awaits a change. A master that dies before it answers may have stored it. */
export async function change(sent: Promise<unknown>): Promise<void> {
  try {
    await sent;
  } catch (error) {
    if (!(error instanceof MasterError) || error.status !== undefined) throw error;
    throw new Exit(
      "noMaster",
      `${error.message}. The change may have been made. Try again by id: a name may have passed to a successor.`,
    );
  }
}
