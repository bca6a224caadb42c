export { formatSize } from "../shared/size.ts";

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

/** The first few of a long list. */
export function someOf(names: string[], most: number, total = names.length): string {
  const shown = names.slice(0, most);
  return shown.join(", ") + (total > shown.length ? ` and ${(total - shown.length).toLocaleString("en")} more` : "");
}
