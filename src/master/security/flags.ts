import { optional } from "../../flags/table.js";
import { credentials } from "./credentials.js";

export const SECURITY_SETTINGS = {
  credentials: optional(
    "credentials",
    credentials,
    "A file of the principals that may authenticate, with their secrets.",
  ),
};
