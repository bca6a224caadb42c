// What the REST API sends of the audit, which users know as the report.

/** Worst first. `partial`: nothing is known to have failed, but some of the period or of the evidence is missing. */
export const AUDIT_RESULTS = ["unreadable", "failed", "partial", "ok"] as const;
export type AuditResult = (typeof AUDIT_RESULTS)[number];

export interface AuditNote {
  /** The cluster's result is the worst of its notes'. */
  result: AuditResult;
  message: string;
}

/** A figure is null where it could not be had. */
export interface ClusterAudit {
  namespace: string;
  name: string;
  result: AuditResult;
  /** Of its recurring backups. From `from` on, the runs of every one of them are counted. */
  runs: { due: number; succeeded: number; from: string } | null;
  longestGap: { seconds: number; from: string; to: string } | null;
  /** With null in it, the buckets were listed and hold none. */
  oldestSnapshot: { tag: string | null; takenAt: string | null } | null;
  validations: { passed: number; failed: number; unchecked: number; lastPassedAt: string | null } | null;
  drills: {
    passed: number;
    failed: number;
    /** They got no cluster to restore into, which says nothing of the snapshot. */
    noCluster: number;
    lastPassedAt: string | null;
    /** How long that restore took. */
    restoreSeconds: number | null;
  } | null;
  notes: AuditNote[];
}

export interface Audit {
  since: string;
  until: string;
  items: ClusterAudit[];
  /** The service cannot list these, so their clusters are missing. */
  unlistedNamespaces: string[];
}

export interface AuditPage extends Audit {
  continue: string | null;
  /** How many clusters come after this page. */
  remaining: number;
}

/** Follows the pages to the end. `readPage` sends its argument as query parameters. */
export async function collectAudit(
  readPage: (query: { since: string; continue?: string }) => Promise<AuditPage>,
  since: string,
  onProgress: (done: number, total: number) => void = () => {},
): Promise<Audit> {
  const pages: AuditPage[] = [];
  const items: ClusterAudit[] = [];
  for (let page = await readPage({ since }); ; page = await readPage({ since: page.since, continue: page.continue })) {
    pages.push(page);
    items.push(...page.items);
    onProgress(items.length, items.length + page.remaining);
    if (page.continue === null) {
      const unlistedNamespaces = [...new Set(pages.flatMap((each) => each.unlistedNamespaces))];
      return { since: page.since, until: (pages[0] ?? page).until, items, unlistedNamespaces };
    }
  }
}
