import { LazyTask, variantOf, type With } from "../../wire/deferred.js";
import { StoredRecord, StoredTask } from "../../wire/generated/registry.js";

export type LazyStoredTask = With<StoredTask, "task", LazyTask>;
const LazyStoredTask = variantOf<LazyStoredTask>(StoredTask, "task", { type: LazyTask });

/** A record as recovery reads it. */
export type LazyRecord = With<StoredRecord, "task", LazyStoredTask>;
export const LazyRecord = variantOf<LazyRecord>(StoredRecord, "task", { type: LazyStoredTask });
