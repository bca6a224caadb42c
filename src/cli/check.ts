import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { judge, type ManifestFile } from "../manifests/judge.ts";
import { scanManifests } from "../manifests/objects.ts";
import { parseStartDate } from "../values/start-date.ts";
import { quote, ValueError } from "../values/value-error.ts";
import { asLines, renderJson, renderText, renderWarnings } from "./check-output.ts";

const MAX_FILE_MIB = 128;

/** Judges the manifests in the files, where `-` is standard input, and returns the exit code. */
export async function check(files: string[], options: { json?: boolean; now?: string }): Promise<number> {
  const now = options.now === undefined ? Math.floor(Date.now() / 1000) * 1000 : parseClock(options.now);
  if (now === undefined) {
    const expected = "expected RFC 3339 with a zone, such as 2030-01-31T03:00:00Z";
    await print(process.stderr, asLines([`error: --now ${quote(options.now ?? "")} is not a time; ${expected}`]));
    return 1;
  }

  const manifests: ManifestFile[] = [];
  for (const file of new Set(files)) manifests.push(await readManifestFile(file));
  const judgement = judge(manifests, now);
  await print(process.stderr, renderWarnings(judgement));
  await print(process.stdout, options.json ? renderJson(judgement) : renderText(judgement));
  return judgement.checked.some(({ error }) => error) ? 1 : 0;
}

function parseClock(text: string): number | undefined {
  try {
    const time = parseStartDate(text);
    return time.kind === "absolute" ? time.at : undefined;
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

async function readManifestFile(file: string): Promise<ManifestFile> {
  let text: string;
  try {
    text = await readText(file);
  } catch (error) {
    const { errno = 0, code, message } = error as NodeJS.ErrnoException;
    const isNotUtf8 = code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const cause = isNotUtf8
      ? "it is not UTF-8 text; save it as UTF-8"
      : (getSystemErrorMap().get(errno)?.[1] ?? message);
    return { file, clusters: [], policies: [], warnings: [], errors: [{ message: `cannot read the file: ${cause}` }] };
  }
  return { file, ...scanManifests(text) };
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

/** Waits until the text is out, so that the caller may exit. A reader that left, such as `head`, changes no verdict. */
function print(stream: NodeJS.WriteStream, text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const finish = (error?: NodeJS.ErrnoException | null) =>
      error && error.code !== "EPIPE" ? reject(error) : resolve();
    stream.once("error", finish).write(text, (error) => {
      if (!error) stream.off("error", finish);
      finish(error);
    });
  });
}
