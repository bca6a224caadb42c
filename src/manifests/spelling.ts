const MAX_TYPOS = 2;

/** The known name that was probably meant. */
export function nearest(field: string, known: readonly string[]): string | undefined {
  const typed = field.toLowerCase().replace(/[-_]/g, "");
  return known
    .filter((name) => Math.abs(name.length - typed.length) <= MAX_TYPOS)
    .map((name) => ({ name, typos: editDistance(typed, name.toLowerCase()) }))
    .filter(({ name, typos }) => typos <= Math.min(MAX_TYPOS, name.length / 2))
    .sort((a, b) => a.typos - b.typos)[0]?.name;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (const [done, letter] of [...from].entries()) {
    const next = [done + 1];
    for (let at = 0; at < to.length; at++) {
      const [replace = 0, remove = 0, insert = 0] = [row[at], row[at + 1], next[at]];
      next.push(Math.min(replace + (letter === to[at] ? 0 : 1), remove + 1, insert + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}
