// Usage: credentials.ts DIRECTORY URL_FOR_CONTAINERS URL_FOR_HOST
// Writes the API server's credentials and a kubeconfig into the volume that the containers share.
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { renderKubeconfig, writeCredentials } from "../stack/control-plane.ts";

const [dir, containers, host] = process.argv.slice(2) as [string, string, string];
const tokenFile = join(dir, "token");

// Every `up` runs this again, and an API server that is still running knows only the first token.
if (!existsSync(tokenFile)) await writeFile(tokenFile, await writeCredentials(dir));
const token = await readFile(tokenFile, "utf8");
await writeFile(join(dir, "kubeconfig"), renderKubeconfig({ containers, host }, join(dir, "apiserver.crt"), { token }));
