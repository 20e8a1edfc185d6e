import { chownSync, mkdirSync, readlinkSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { isPersistentVolume, isShared, reservationRole } from "../../resources/format.js";
import { describeError, unlessItFails } from "../../system/errors.js";
import type { Resource } from "../../wire/generated/mesos.js";
import { isDirectoryName } from "../tasks/sandbox.js";
import { deleteTree } from "./delete.js";

const nameInSandbox = ({ disk }: Resource) => disk?.volume?.container_path ?? "";
const targetOf = (link: string) => unlessItFails(() => readlinkSync(link));

/** The directories of persistent volumes, in Mesos's layout, and the links to them from sandboxes. */
export class Volumes {
  /** By directory: deletions under way, and those that failed, whose data no new volume may inherit. */
  private readonly deletions = new Map<string, Promise<void> | "failed">();

  constructor(private readonly workDir: string) {}

  /** Throws if the volume can have no directory. */
  directoryOf(volume: Resource): string {
    const { source, persistence } = volume.disk ?? {};
    const role = reservationRole(volume)?.replaceAll("/", " ") ?? "";
    if (!isDirectoryName(role))
      throw new Error("a volume must be reserved for a role that can name a directory");
    if (!persistence || !isDirectoryName(persistence.id))
      throw new Error("disk.persistence.id cannot name a directory");
    const under = (root: string) => resolve(this.workDir, root, "volumes", "roles", role, persistence.id);
    if (source === undefined) return under(".");
    if (source.type === "PATH" && source.path?.root) return under(source.path.root);
    if (source.type === "MOUNT" && source.mount?.root) return resolve(this.workDir, source.mount.root);
    throw new Error("disk.source must be a PATH or a MOUNT with a root");
  }

  directoriesOf(resources: readonly Resource[]): string[] {
    return resources.filter(isPersistentVolume).map((volume) => this.directoryOf(volume));
  }

  create(volume: Resource): void {
    const directory = this.directoryOf(volume);
    try {
      mkdirSync(directory, { recursive: true });
    } catch (error) {
      throw new Error(`${directory} cannot be made: ${describeError(error)}`);
    }
  }

  /** Deletes the volume's data if `isDecided` comes true. From this call on, launches wait for it. */
  delete(volume: Resource, isDecided: Promise<boolean>, signal: AbortSignal): Promise<void> {
    const directory = this.directoryOf(volume);
    const deletion = Promise.all([isDecided, this.deletions.get(directory)]).then(([mayDelete]) => {
      if (!mayDelete) throw new Error("the decision could not be checkpointed");
      return deleteTree(directory, volume.disk?.source?.type === "MOUNT" ? "contents" : "all", signal);
    });
    const isLatest = () => this.deletions.get(directory) === settled;
    const settled: Promise<void> = deletion.then(
      () => void (isLatest() && this.deletions.delete(directory)),
      () => void (isLatest() && this.deletions.set(directory, "failed")),
    );
    this.deletions.set(directory, settled);
    return deletion;
  }

  /** What to wait for before linking these resources, if an older volume's data is still in the place of one. */
  deletionUnder(resources: readonly Resource[]): Promise<unknown> | undefined {
    const deletions = this.directoriesOf(resources).map((directory) => this.deletions.get(directory));
    return deletions.some((deletion) => deletion instanceof Promise) ? Promise.all(deletions) : undefined;
  }

  /** Links each volume into the sandbox, and gives it to the sandbox's owner. A shared one stays its first user's. */
  link(resources: readonly Resource[], sandbox: string): void {
    for (const volume of resources.filter(isPersistentVolume)) {
      const directory = this.directoryOf(volume);
      const link = join(sandbox, nameInSandbox(volume));
      if (this.deletions.has(directory))
        throw new Error(`${directory} still holds the data of a destroyed volume`);
      if (targetOf(link) === directory) continue;
      this.create(volume);
      const { uid, gid } = statSync(sandbox);
      const ownUid = process.geteuid?.();
      if (uid !== ownUid && (!isShared(volume) || statSync(directory).uid === ownUid))
        chownSync(directory, uid, gid);
      try {
        symlinkSync(directory, link);
      } catch (error) {
        throw new Error(`the volume cannot be linked as ${nameInSandbox(volume)}: ${describeError(error)}`);
      }
    }
  }

  /** Removes the links to the volumes among `resources`, but for those that `needed` has under the same name. */
  unlink(resources: readonly Resource[], needed: readonly Resource[], sandbox: string): void {
    const kept = new Set(needed.map(nameInSandbox));
    for (const volume of resources.filter(isPersistentVolume)) {
      const link = join(sandbox, nameInSandbox(volume));
      try {
        if (!kept.has(nameInSandbox(volume)) && targetOf(link) === this.directoryOf(volume)) unlinkSync(link);
      } catch {
        // A link that stays does no harm. A launch that needs its name fails, and says so.
      }
    }
  }
}
