/** How the bundled agent quotes a health check's output in a status, and how the master takes that out again. */

/** The end of a sentence. The output must be on one line. */
export function quoteCheckOutput(output: string): string {
  return `, with the output "${output}"`;
}

const QUOTED_OUTPUT = new RegExp(quoteCheckOutput(".*"));

export function withoutCheckOutput(message: string): string {
  return message.replace(QUOTED_OUTPUT, "");
}
