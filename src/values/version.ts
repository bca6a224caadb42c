/** Whether Manager's version is a release, and at least this one. Undefined for a build that is no release. */
export function isAtLeast(version: string, ...lowest: [number, number, number]): boolean | undefined {
  const parts = /^v?([1-9]\d*)\.(\d+)(?:\.(\d+))?/.exec(version)?.slice(1);
  return parts && (parts.map((part, at) => Number(part ?? 0) - (lowest[at] ?? 0)).find(Boolean) ?? 0) >= 0;
}

/** Of two versions written as `major.minor`. */
export function compareVersions(a: string, b: string): number {
  const [[majorA = 0, minorA = 0], [majorB = 0, minorB = 0]] = [a.split(".").map(Number), b.split(".").map(Number)];
  return majorA - majorB || minorA - minorB;
}
