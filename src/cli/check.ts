import { judge, type ManifestFile } from "../manifests/judge.ts";
import { noManifests } from "../manifests/objects.ts";
import { parseStartDate } from "../values/start-date.ts";
import { quote, ValueError } from "../values/value-error.ts";
import { asLines, describeWarnings, renderJson, renderText } from "./check-output.ts";
import { readManifestFiles } from "./manifest-files.ts";

export interface CheckOptions {
  json?: boolean;
  now?: string;
  strict?: boolean;
}

/** Judges the manifests in files and folders, where `-` is standard input, and returns the exit code. */
export async function check(paths: string[], options: CheckOptions): Promise<number> {
  const now = options.now === undefined ? Math.floor(Date.now() / 1000) * 1000 : parseClock(options.now);
  if (now === undefined) {
    const expected = "expected RFC 3339 with a zone, such as 2030-01-31T03:00:00Z";
    await print(process.stderr, asLines([`error: --now ${quote(options.now ?? "")} is not a time; ${expected}`]));
    return 1;
  }

  const files = await readManifestFiles(paths);
  const judgement = judge(files.every(isEmpty) ? [...new Set(paths)].map(nothingChecked) : files, now);
  const failsOnWarnings = options.strict === true && judgement.warnings.length > 0;
  await print(process.stderr, asLines(describeWarnings(judgement.warnings)));
  await print(process.stdout, options.json ? renderJson(judgement) : renderText(judgement));
  if (failsOnWarnings) await print(process.stderr, asLines(["error: with --strict, a warning fails the check"]));
  return failsOnWarnings || judgement.checked.some(({ error }) => error) ? 1 : 0;
}

const isEmpty = ({ clusters, policies, managerTasks, jobs, unrendered, errors }: ManifestFile): boolean =>
  [clusters, policies, managerTasks, jobs, unrendered, errors].every((list) => list.length === 0);

const NOTHING_CHECKED =
  "no ScyllaCluster, ScyllaDBManagerTask or object of scylla-task-sync.dev was found, so nothing was checked; " +
  "pass the files or folders that hold them, and render a chart or a kustomization first";

const nothingChecked = (file: string): ManifestFile => ({
  file,
  ...noManifests(),
  errors: [{ message: NOTHING_CHECKED }],
});

function parseClock(text: string): number | undefined {
  try {
    const time = parseStartDate(text);
    return time.kind === "absolute" ? time.at : undefined;
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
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
