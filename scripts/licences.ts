import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { BundledPackage } from "./bundled-packages.ts";

/** The bundle is a copy of its libraries, so their licences must go with it. */
export function licencesOf(packages: BundledPackage[]): string {
  const notices = packages.map(({ name, version, license, folder }) => {
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  return notices.join(`\n\n${"-".repeat(80)}\n\n`);
}
