import { open, type RootDatabase } from "lmdb";

export type Database = RootDatabase<Buffer, Buffer>;

export function openDatabase(directory: string, readOnly = false): Database {
  return open<Buffer, Buffer>({
    path: directory,
    readOnly,
    // Otherwise a path with a dot in it is taken for a file.
    noSubdir: false,
    // The default resolves a commit before it is on disk.
    overlappingSync: false,
    keyEncoding: "binary",
    encoding: "binary",
  });
}
