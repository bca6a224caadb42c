import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { licencesOf } from "./licences.ts";

const outdir = process.argv[2] ?? "dist";

await rm(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { main: "src/cli/main.ts" },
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
await writeFile(join(outdir, "THIRD-PARTY-LICENSES.txt"), licencesOf(metafile));

/** The page takes a few constants from src/tasks, and must not get the libraries that their modules import. */
const dropUnusedModules: Plugin = {
  name: "drop-unused-modules",
  setup(page) {
    page.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  },
};

await build({
  entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((file) => `src/page/${file}`),
  outdir: join(outdir, "page"),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  plugins: [dropUnusedModules],
  logLevel: "warning",
});
