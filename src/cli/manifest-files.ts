import { createReadStream } from "node:fs";
import { dirname, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import type { ManifestFile } from "../manifests/judge.ts";
import { asPatch, noManifests, scanManifests } from "../manifests/objects.ts";
import { mayHoldTasks } from "../manifests/unrendered.ts";
import { type FoundFile, findFiles } from "./find-files.ts";

const MAX_FILE_MIB = 128;

/** Reads files and folders, where `-` is standard input. What is wrong with one is in its `errors`. */
export async function readManifestFiles(paths: string[], defaultNamespace?: string): Promise<ManifestFile[]> {
  const files: ManifestFile[] = [];
  for (const found of findFiles(paths)) files.push(await readManifestFile(found, defaultNamespace));
  const patches = new Set(files.flatMap(({ file, patchFiles }) => patchFiles.map((to) => resolve(dirname(file), to))));
  return files.map((read) => (patches.has(resolve(read.file)) ? { ...read, ...asPatch(read) } : read));
}

async function readManifestFile({ file, isInFolder, failure }: FoundFile, namespace?: string): Promise<ManifestFile> {
  if (failure) return unreadable(file, "folder", failure);
  let text: string;
  try {
    text = await readText(file);
  } catch (error) {
    return unreadable(file, "file", error);
  }
  const { errors, ...manifests } = scanManifests(text, namespace);
  return { file, ...manifests, errors: isInFolder && errors.length > 0 && !mayHoldTasks(text) ? [] : errors };
}

function unreadable(file: string, noun: string, error: unknown): ManifestFile {
  const { errno = 0, code, message } = error as NodeJS.ErrnoException;
  const isNotUtf8 = code === "ERR_ENCODING_INVALID_ENCODED_DATA";
  const cause = isNotUtf8 ? "it is not UTF-8 text; save it as UTF-8" : (getSystemErrorMap().get(errno)?.[1] ?? message);
  return { file, ...noManifests(), errors: [{ message: `cannot read the ${noun}: ${cause}` }] };
}

async function readText(file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
    size += chunk.length;
    if (size > MAX_FILE_MIB * 2 ** 20) throw new Error(`it is too large; the limit is ${MAX_FILE_MIB} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
}
