import { readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";

export interface FoundFile {
  file: string;
  /** It was found in a folder, so it need not be a manifest. */
  isInFolder: boolean;
  /** Why a folder could not be listed. */
  failure?: unknown;
}

const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;

const isSkipped = (name: string) => name.startsWith(".") || name === "node_modules";

/** The paths, with each folder replaced by the files below it in order of name. No link makes one come twice. */
export function findFiles(paths: string[]): FoundFile[] {
  const seen = new Set<string>();

  function visit(file: string, isInFolder: boolean): FoundFile[] {
    const { stats, realPath } = inspect(file);
    const isFolder = stats?.isDirectory();
    const isWanted = isFolder || !isInFolder || (MANIFEST_NAME.test(file) && stats?.isFile() !== false);
    if (!isWanted || seen.has(realPath)) return [];
    seen.add(realPath);
    if (!isFolder) return [{ file, isInFolder }];
    try {
      const names = readdirSync(file).filter((name) => !isSkipped(name));
      return names.sort().flatMap((name) => visit(join(file, name), true));
    } catch (failure) {
      return [{ file, isInFolder, failure }];
    }
  }
  return paths.flatMap((path) => visit(path, false));
}

/** What cannot be inspected is taken for a file, whose reading then says what is wrong. */
function inspect(path: string): { stats?: Stats; realPath: string } {
  try {
    return path === "-" ? { realPath: path } : { stats: statSync(path), realPath: realpathSync.native(path) };
  } catch {
    return { realPath: path };
  }
}
