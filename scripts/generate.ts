import { writeFileSync } from "node:fs";
import { renderCrds } from "./crds.ts";

for (const [path, text] of renderCrds()) writeFileSync(path, text);
