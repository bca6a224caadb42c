const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** The CRD by which Operator 1.18 and later is known, until the test ends. */
export async function installNewOperator(site, { onTestFinished }) {
  const name = "scylladbmanagertasks.scylla.scylladb.com";
  await site.send("POST", CRDS, {
    metadata: { name },
    spec: {
      group: "scylla.scylladb.com",
      scope: "Namespaced",
      names: { plural: "scylladbmanagertasks", kind: "ScyllaDBManagerTask" },
      versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    },
  });
  onTestFinished(() => site.kube.kubectl(["delete", "crd", name]));
}
