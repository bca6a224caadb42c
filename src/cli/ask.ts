import { once } from "node:events";
import { createInterface } from "node:readline/promises";

/** Ctrl-C and Ctrl-D mean no. */
export async function agrees(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await Promise.race([terminal.question(`${question} [y/N] `), once(terminal, "close")]).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(String(answer).trim());
}

/** For a command that never goes on unasked. */
export function requireSomeoneToAsk({ yes, dryRun }: { yes?: boolean; dryRun?: boolean }): void {
  if (yes || dryRun || process.stdin.isTTY) return;
  throw new Error("there is no terminal to ask in; pass --dry-run to see what would be done, or --yes to do it");
}
