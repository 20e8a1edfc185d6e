/** The flags by which a command reaches a master, and what it says when it cannot. */
import type { MasterError } from "../client/errors.js";
import { nameOfMaster, parseMaster } from "../client/leader.js";
import { type Credential, credential } from "../flags/credentials.js";
import { type Environment, flag, optional } from "../flags/table.js";
import { text } from "../flags/values.js";
import { describeError, errorCode, FatalError } from "../system/errors.js";

export const MASTER = flag(
  "master",
  { ...text, placeholder: "HOST:PORT" },
  "127.0.0.1:5050",
  "The master's address.",
  { variables: ["MESOS_MASTER"] },
);

export const CREDENTIAL = optional(
  "credential",
  credential,
  "A file with the principal and secret to authenticate as.",
  { variables: ["HOLDFAST_CREDENTIAL"] },
);

/** A secret has no flag of its own, since any user of the machine can read a process's arguments. */
export function credentialIn(env: Environment): Credential | undefined {
  const { HOLDFAST_PRINCIPAL: principal, HOLDFAST_SECRET: secret } = env;
  if (principal && secret) return { principal, secret };
  if (principal || secret)
    throw new FatalError("Set both HOLDFAST_PRINCIPAL and HOLDFAST_SECRET, or neither.");
  return undefined;
}

export function explainUnauthenticated(master: string, credential: Credential | undefined): string {
  const cause = credential
    ? `refuses the principal ${credential.principal} with that secret.`
    : "asks who you are. Give --credential, or set HOLDFAST_PRINCIPAL and HOLDFAST_SECRET.";
  return `The master at ${nameOfMaster(master)} ${cause}`;
}

export function explainSilence(master: string, error: MasterError): string {
  // Under ZooKeeper, it may be a leader that has just died.
  const isAbsent = errorCode(error.cause) === "ECONNREFUSED" && parseMaster(master) instanceof URL;
  const cure = isAbsent
    ? "Start one with `holdfast local`, or name yours with --master or MESOS_MASTER."
    : "Try again, or check --master or MESOS_MASTER, and the LIBPROCESS_SSL_* variables.";
  return `No master answers at ${nameOfMaster(master)}: ${describeError(error.cause ?? error)}. ${cure}`;
}
