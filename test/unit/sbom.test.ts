import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Version } from "@cyclonedx/cyclonedx-library/Spec";
import { JsonStrictValidator } from "@cyclonedx/cyclonedx-library/Validation";
import { build } from "esbuild";
import { expect, inject, test } from "vitest";
import { packagesIn } from "../../scripts/bundled-packages.ts";

const built = (file) => readFileSync(join(dirname(inject("program")), file), "utf8");
const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8")).version;

test("the build's SBOM is valid CycloneDX, with nothing that varies between builds", async () => {
  expect(await new JsonStrictValidator(Version.v1dot5).validate(built("sbom.json"))).toBeNull();
  expect(built("sbom.json")).not.toMatch(/"(timestamp|serialNumber)"|node_modules/);
});

test("it names the service's and the page's libraries and no tools, as the licences file does", () => {
  const { components } = JSON.parse(built("sbom.json"));
  const purls = components.map(({ purl }) => purl);
  expect(purls).toContain(`pkg:npm/express@${versionOf("express")}`);
  expect(purls).toContain(`pkg:npm/%40kubernetes/client-node@${versionOf("@kubernetes/client-node")}`);
  expect(purls).toContain(`pkg:npm/preact@${versionOf("preact")}`);
  expect(purls.filter((purl) => /npm\/(vitest|esbuild|typescript)@/.test(purl))).toEqual([]);
  const licences = built("THIRD-PARTY-LICENSES.txt");
  expect(components.filter(({ name, version }) => !licences.includes(`${name} ${version} (`))).toEqual([]);
});

test("a package counts once, from any bundle, and only if some of its code is left", async () => {
  const bundle = async (contents) => {
    const options = { bundle: true, write: false, metafile: true, platform: "node", format: "esm" };
    return (await build({ ...options, stdin: { contents, resolveDir: "." } })).metafile;
  };
  const bundles = await Promise.all([
    bundle('export { load } from "js-yaml"; import { z } from "zod"; if (false) z.string();'),
    bundle('export { dump } from "js-yaml"; export { Command } from "commander";'),
  ]);
  expect(Object.keys(bundles[0].inputs).join()).toContain("node_modules/zod/");
  expect(packagesIn(bundles).map(({ name }) => name)).toEqual(["commander", "js-yaml"]);
});
