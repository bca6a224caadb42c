import type { Plugin } from "esbuild";

/** By the end of the importer's path: imports that only code we never call uses. Loading them cost a fifth of a start. */
const UNUSED: Record<string, string[]> = {
  // We take kubeconfigs and credentials from it, and make the requests ourselves.
  "@kubernetes/client-node/dist/config.js": ["node-fetch", "./gen/index.js", "socks-proxy-agent", "hpagent"],
  // Manager's transport has an adapter of its own, and sends no forms.
  "axios/lib/adapters/adapters.js": ["./http.js"],
  "axios/lib/platform/node/classes/FormData.js": ["form-data"],
};

export const leaveOutUnusedModules: Plugin = {
  name: "leave-out-unused-modules",
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, importer }) => {
      const unused = UNUSED[importer.replaceAll("\\", "/").split("node_modules/").at(-1) ?? ""];
      return unused?.includes(path) ? { path, namespace: "unused" } : undefined;
    });
    build.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = null" }));
  },
};
