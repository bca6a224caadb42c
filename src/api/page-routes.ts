import { fileURLToPath } from "node:url";
import { Router } from "express";

/** The build puts the page beside the service's bundle. Nothing is read before it is asked for. */
const DIRECTORY = fileURLToPath(new URL("page", import.meta.url));

const FILES = {
  "/": "index.html",
  "/page/main.js": "main.js",
  "/page/style.css": "style.css",
  "/page/icon.svg": "icon.svg",
};

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "Referrer-Policy": "no-referrer",
};

export function pageRoutes(): Router {
  const router = Router();
  for (const [path, file] of Object.entries(FILES)) {
    router.get(path, (_request, response) => response.sendFile(file, { root: DIRECTORY, headers: HEADERS }));
  }
  return router;
}
