import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { packagesIn } from "./bundled-packages.ts";
import { licencesOf } from "./licences.ts";
import { sbomOf } from "./sbom.ts";

const outdir = process.argv[2] ?? "dist";

await rm(outdir, { recursive: true, force: true });
const service = await build({
  entryPoints: { main: "src/cli/main.ts", "proposal-thread": "src/api/proposal-thread.ts" },
  outdir,
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // The CommonJS libraries in the bundle call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

/** The page takes a few constants from src/tasks, and must not get the libraries that their modules import. */
const dropUnusedModules: Plugin = {
  name: "drop-unused-modules",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  },
};

const page = await build({
  entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((file) => `src/page/${file}`),
  outdir: join(outdir, "page"),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  plugins: [dropUnusedModules],
  metafile: true,
  logLevel: "warning",
});

const packages = packagesIn([service.metafile, page.metafile]);
await writeFile(join(outdir, "THIRD-PARTY-LICENSES.txt"), licencesOf(packages));
await writeFile(join(outdir, "sbom.json"), sbomOf(packages));
