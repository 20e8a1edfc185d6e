import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface User {
  readonly uid: number;
  readonly gid: number;
}

/** A directory service that takes longer is down, and must not hold up the launches behind this one. */
const LOOKUP_TIMEOUT_MS = 30_000;

/** The ids to switch to, or nothing if `name` is the agent's own user. Throws if it cannot switch. */
export async function userToSwitchTo(name: string): Promise<User | undefined> {
  const ownUid = process.geteuid?.();
  // `id` also takes numbers, and the master's ACLs go by the name.
  const trueName = await lookUp("-un", name);
  if (trueName !== name) throw new Error(`'${name}' is not the user's own name; call it '${trueName}'`);
  const uid = Number(await lookUp("-u", name));
  if (uid === ownUid) return undefined;
  if (ownUid !== 0) {
    throw new Error(
      `only root can run it as user '${name}'; start the agent as root or with --no-switch_user`,
    );
  }
  return { uid, gid: Number(await lookUp("-g", name)) };
}

/** `id` asks every source of users that the system has, which /etc/passwd alone would not. */
async function lookUp(option: "-un" | "-u" | "-g", name: string): Promise<string> {
  const answer = await promisify(execFile)("id", [option, "--", name], { timeout: LOOKUP_TIMEOUT_MS }).catch(
    (error: { code?: unknown }) => {
      if (typeof error.code !== "number") throw error;
      throw new Error(`the agent's machine has no user '${name}'; add it, or use --no-switch_user`);
    },
  );
  return answer.stdout.trim();
}
