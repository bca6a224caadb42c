import manifest from "../package.json" with { type: "json" };
import type { BundledPackage } from "./bundled-packages.ts";

/** CycloneDX, for scanners, which cannot see into a bundle. It has no time or serial number, so builds are alike. */
export function sbomOf(packages: BundledPackage[]): string {
  const product = componentOf("application", manifest);
  const components = packages.map((bundled) => componentOf("library", bundled));
  const sbom = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: { component: product },
    components,
    dependencies: [{ ref: product.purl, dependsOn: components.map(({ purl }) => purl) }],
  };
  return `${JSON.stringify(sbom, null, 2)}\n`;
}

function componentOf(type: string, { name, version, license }: Omit<BundledPackage, "folder">) {
  const purl = `pkg:npm/${name.split("/").map(encodeURIComponent).join("/")}@${encodeURIComponent(version)}`;
  const licenses = [license.includes(" ") ? { expression: license } : { license: { id: license } }];
  return { type, "bom-ref": purl, name, version, purl, licenses };
}
