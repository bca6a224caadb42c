export interface LoggedRequest {
  seq: number;
  method: string;
  /** From `/api/v1` on, with the query. */
  path: string;
  clusterId?: string;
  clusterName?: string;
  /** Parsed if it is JSON, else the text. */
  body?: unknown;
  /** Absent if Manager gave no answer. A lost reply has the status that it would have carried. */
  status?: number;
  /** The kind of the fault that struck it. */
  fault?: string;
  /** Monotonic milliseconds. */
  startedAt: number;
  /** When Manager had finished acting, even if the client had left by then. */
  endedAt?: number;
  bytesIn: number;
  bytesOut: number;
  userAgent: string;
}

export interface Stats {
  requests: number;
  byMethod: Record<string, number>;
  /** Of bodies. */
  bytesIn: number;
  bytesOut: number;
}

const noStats = (): Stats => ({ requests: 0, byMethod: {}, bytesIn: 0, bytesOut: 0 });

export class RequestLog {
  readonly requests: LoggedRequest[] = [];
  readonly listeners = new Set<(request: LoggedRequest) => void>();
  keeping = true;
  stats = noStats();
  private lastSeq = 0;

  begin(request: Omit<LoggedRequest, "seq">): LoggedRequest {
    const entry = Object.assign(request, { seq: ++this.lastSeq });
    if (this.keeping) this.requests.push(entry);
    this.stats.requests++;
    this.stats.byMethod[entry.method] = (this.stats.byMethod[entry.method] ?? 0) + 1;
    this.stats.bytesIn += entry.bytesIn;
    return entry;
  }

  end(entry: LoggedRequest): void {
    entry.endedAt = performance.now();
    this.stats.bytesOut += entry.bytesOut;
    for (const listener of this.listeners) listener(entry);
  }

  clear(): void {
    this.requests.length = 0;
    this.stats = noStats();
  }
}
