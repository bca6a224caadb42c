# A series can vanish because its task has gone, or because the service cannot tell. It cannot tell of any cluster while
# scylla_task_sync_clusters is absent, nor of one whose namespace is not watched, or whose protection is unknown for
# another cause than a listing. Only then does a rule go by its own last result.
# In PromQL, "and" and "unless" bind more tightly than "or".
#
# Rules run in order, and an alert gives way to one above it that has the same cause.
groups:
  - name: scylla-task-sync
    # A rule sees its last result for five minutes, so this must not follow a longer global interval.
    interval: 1m
    rules:
      - record: cluster:scylla_task_sync_deadline:remembered
        # When the cluster needs its next snapshot. 0 if nothing protects or excuses it.
        expr: |
          (
            max by (job, namespace, cluster_namespace, cluster) (
              scylla_task_sync_cluster_grace_until_timestamp_seconds{job="scylla-task-sync"}
              or scylla_task_sync_cluster_protected_until_timestamp_seconds{job="scylla-task-sync"}
              or 0 * scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unprotected"}
            )
            or cluster:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
            or cluster:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace) scylla_task_sync_namespace_unwatched{job="scylla-task-sync"}
            or cluster:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_expects_backup{job="scylla-task-sync"} == 0
      - record: task:scylla_task_sync_deadline:remembered
        # A task of the spec is always listed, so one that is not has been removed. Only Manager lists the others.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task, source) (scylla_task_sync_task_deadline_timestamp_seconds{job="scylla-task-sync"})
          or (
            task:scylla_task_sync_deadline:remembered{job="scylla-task-sync", source!="spec"}
            or task:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace, cluster, type, task) scylla_task_sync_task_verdict{job="scylla-task-sync"}
          ) and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
          unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_task_snapshot_doubt{job="scylla-task-sync", reason="NotListed"}
          or task:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
          and on (job, namespace, cluster_namespace) scylla_task_sync_namespace_unwatched{job="scylla-task-sync"}
          or task:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
          unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
      - record: task:scylla_task_sync_gave_up:remembered
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task, source) (scylla_task_sync_task_gave_up{job="scylla-task-sync"})
          or (
            task:scylla_task_sync_gave_up:remembered{job="scylla-task-sync", source!="spec"}
            or task:scylla_task_sync_gave_up:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace, cluster, type, task) scylla_task_sync_task_verdict{job="scylla-task-sync"}
          ) and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
          unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_task_snapshot_doubt{job="scylla-task-sync", reason="NotListed"}
          or task:scylla_task_sync_gave_up:remembered{job="scylla-task-sync"}
          and on (job, namespace, cluster_namespace) scylla_task_sync_namespace_unwatched{job="scylla-task-sync"}
          or task:scylla_task_sync_gave_up:remembered{job="scylla-task-sync"}
          unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
      - record: cluster:scylla_task_sync_last_repair:remembered
        # It never goes back, since a repair still counts after its task is deleted.
        expr: |
          max by (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_last_repair_timestamp_seconds{job="scylla-task-sync"}
            or cluster:scylla_task_sync_last_repair:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace, cluster) (
              scylla_task_sync_cluster_last_repair_timestamp_seconds{job="scylla-task-sync"}
              or scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
            )
            or cluster:scylla_task_sync_last_repair:remembered{job="scylla-task-sync"}
            and on (job, namespace, cluster_namespace) scylla_task_sync_namespace_unwatched{job="scylla-task-sync"}
            or cluster:scylla_task_sync_last_repair:remembered{job="scylla-task-sync"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )

      - alert: ScyllaTaskSyncDown
        expr: |
          absent(scylla_task_sync_ready{job="scylla-task-sync"})
          or max by (job, namespace) (scylla_task_sync_ready{job="scylla-task-sync"})
          unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No replica of scylla-task-sync is ready and scraped, so a failed backup would go unnoticed.
          runbook_url: "docs/runbooks.md#scyllatasksyncdown"
      - alert: ScyllaTaskSyncStalled
        expr: |
          time() - max by (job, namespace) (scylla_task_sync_last_sync_timestamp_seconds{job="scylla-task-sync"})
          > 3 * max by (job, namespace) (scylla_task_sync_resync_interval_seconds{job="scylla-task-sync"}) + 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: scylla-task-sync has stopped finishing syncs, so it learns of no new runs.
          runbook_url: "docs/runbooks.md#scyllatasksyncstalled"
      - alert: ScyllaTaskSyncBehind
        expr: |
          time() - max by (job, namespace) (scylla_task_sync_oldest_report_timestamp_seconds{job="scylla-task-sync"})
          > 3 * max by (job, namespace) (scylla_task_sync_resync_interval_seconds{job="scylla-task-sync"}) + 900
          unless on (job, namespace) ALERTS{job="scylla-task-sync", alertname="ScyllaTaskSyncStalled", alertstate="firing"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: At least one cluster has missed several sweeps of scylla-task-sync.
          runbook_url: "docs/runbooks.md#scyllatasksyncbehind"
      - alert: ScyllaNamespaceNotWatched
        expr: |
          max by (job, namespace, cluster_namespace) (scylla_task_sync_namespace_unwatched{job="scylla-task-sync"})
          and on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: scylla-task-sync cannot watch the namespace {{ $labels.cluster_namespace }}, so a failed backup there would go unnoticed.
          runbook_url: "docs/runbooks.md#scyllanamespacenotwatched"
      - alert: ScyllaManagerDown
        expr: |
          max by (job, namespace) (
            scylla_task_sync_manager_down{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaManagerDown", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_manager_down{job="scylla-task-sync"}
          )
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: Scylla Manager does not answer, so backups and repairs may not be running.
          runbook_url: "docs/runbooks.md#scyllamanagerdown"

      - alert: ScyllaClusterUnprotected
        # No backup can run during a restore, which has alerts of its own. A page that had begun goes on.
        expr: |
          cluster:scylla_task_sync_deadline:remembered{job="scylla-task-sync"} < time()
          unless on (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_restoring{job="scylla-task-sync"}
            unless on (job, namespace, cluster_namespace, cluster) ALERTS{job="scylla-task-sync", alertname="ScyllaClusterUnprotected", alertstate="firing"}
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No recurring backup of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} is known to have a snapshot within its deadline.
          runbook_url: "docs/runbooks.md#scyllaclusterunprotected"
      - alert: ScyllaClusterProtectionUnknown
        # A cluster whose deadline is remembered is left to the alert above, unless its bucket cannot be listed.
        expr: |
          max by (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
            unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_expects_backup{job="scylla-task-sync"} == 0
            or ALERTS{job="scylla-task-sync", alertname="ScyllaClusterProtectionUnknown", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) (
            cluster:scylla_task_sync_deadline:remembered{job="scylla-task-sync"}
            and on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
            unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_task_snapshot_doubt{job="scylla-task-sync", reason="NotListed"}
          )
          unless on (job, namespace, cluster_namespace, cluster) ALERTS{job="scylla-task-sync", alertname="ScyllaClusterUnprotected", alertstate="firing"}
          unless on (job, namespace) ALERTS{job="scylla-task-sync", alertname=~"ScyllaManagerDown|ScyllaTaskSyncStalled"}
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: The backups of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} cannot be read from Manager or listed in the bucket, so nobody knows whether it is protected.
          runbook_url: "docs/runbooks.md#scyllaclusterprotectionunknown"
      - alert: ScyllaTaskOverdue
        expr: |
          task:scylla_task_sync_deadline:remembered{job="scylla-task-sync"} < time()
          unless on (job, namespace, cluster_namespace, cluster, type) label_replace(
            ALERTS{job="scylla-task-sync", alertname="ScyllaClusterUnprotected", alertstate="firing"}, "type", "backup", "", ""
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} is not known to have succeeded by its deadline.
          runbook_url: "docs/runbooks.md#scyllataskoverdue"
      - alert: ScyllaTaskFailed
        expr: |
          task:scylla_task_sync_gave_up:remembered{job="scylla-task-sync"} == 1
          unless on (job, namespace, cluster_namespace, cluster, type, task) ALERTS{job="scylla-task-sync", alertname="ScyllaTaskOverdue", alertstate="firing"}
          unless on (job, namespace, cluster_namespace, cluster, type) label_replace(
            ALERTS{job="scylla-task-sync", alertname="ScyllaClusterUnprotected", alertstate="firing"}, "type", "backup", "", ""
          )
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} failed with no retry left, and has not succeeded since.
          runbook_url: "docs/runbooks.md#scyllataskfailed"
      - alert: ScyllaSnapshotsAtRisk
        # A sync that fails after Redis has lost its data does not know of this, and reports 0.
        expr: |
          max by (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_snapshots_at_risk{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaSnapshotsAtRisk", alertstate="firing"}
            and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_error{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaSnapshotsAtRisk", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: Manager has dropped the retention of a stopped backup of {{ $labels.cluster_namespace }}/{{ $labels.cluster }}, and does not let it be parked.
          runbook_url: "docs/runbooks.md#scyllasnapshotsatrisk"
      - alert: ScyllaSnapshotUnsound
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task, reason) (
            scylla_task_sync_task_snapshot_doubt{job="scylla-task-sync", reason=~"Missing|Incomplete|Broken"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaSnapshotUnsound", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) ALERTS{job="scylla-task-sync", alertname="ScyllaClusterUnprotected", alertstate="firing"}
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The last snapshot of the backup {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} cannot be restored in full, with the reason {{ $labels.reason }}.
          runbook_url: "docs/runbooks.md#scyllasnapshotunsound"

      - alert: ScyllaClusterHalfRestored
        expr: |
          max by (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_half_restored{job="scylla-task-sync"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaClusterHalfRestored", alertstate="firing"}
            and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_error{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaClusterHalfRestored", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A restore into {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has stopped half-way, so data and views may be missing.
          runbook_url: "docs/runbooks.md#scyllaclusterhalfrestored"
      - alert: ScyllaRestoreStalled
        # Manager shows no progress while it repairs or builds views, and other work may take as long to get out of the way.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, name) (
            scylla_task_sync_restore_progress_timestamp_seconds{job="scylla-task-sync", step!~"REPAIR|RECREATE_VIEWS|Busy|SourceBusy|OtherRestore"} < time() - 3600
            or scylla_task_sync_restore_progress_timestamp_seconds{job="scylla-task-sync", step=~"REPAIR|RECREATE_VIEWS|Busy|SourceBusy|OtherRestore"} < time() - 12 * 3600
            or ALERTS{job="scylla-task-sync", alertname="ScyllaRestoreStalled", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace) ALERTS{job="scylla-task-sync", alertname="ScyllaManagerDown"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The ScyllaRestore {{ $labels.name }} into {{ $labels.cluster_namespace }}/{{ $labels.cluster }} makes no progress.
          runbook_url: "docs/runbooks.md#scyllarestorestalled"
      - alert: ScyllaRestoreFailed
        # The series goes after a day, or when a later restore into the cluster ends.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, name) (
            scylla_task_sync_restore_phase{job="scylla-task-sync", phase="Failed", reason!="Abandoned"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaRestoreFailed", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) ALERTS{job="scylla-task-sync", alertname="ScyllaClusterHalfRestored"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The ScyllaRestore {{ $labels.name }} into {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has failed.
          runbook_url: "docs/runbooks.md#scyllarestorefailed"
      - alert: ScyllaBackupFailed
        expr: |
          max by (job, namespace, cluster_namespace, cluster, name) (
            scylla_task_sync_backup_phase{job="scylla-task-sync", phase="Failed"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaBackupFailed", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The ScyllaBackup {{ $labels.name }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has failed.
          runbook_url: "docs/runbooks.md#scyllabackupfailed"
      - alert: ScyllaDrillFailed
        expr: |
          max by (job, namespace, cluster_namespace, cluster, drill) (
            scylla_task_sync_cluster_drill{job="scylla-task-sync", state="failed"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaDrillFailed", alertstate="firing"}
            and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
            unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_drill{job="scylla-task-sync"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaDrillFailed", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The drill {{ $labels.drill }} could not restore the latest snapshot of {{ $labels.cluster_namespace }}/{{ $labels.cluster }}.
          runbook_url: "docs/runbooks.md#scylladrillfailed"
      - alert: ScyllaDrillOverdue
        expr: |
          max by (job, namespace, cluster_namespace, cluster, drill) (
            scylla_task_sync_cluster_drill{job="scylla-task-sync", state="overdue"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaDrillOverdue", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The drill {{ $labels.drill }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has no result by its deadline.
          runbook_url: "docs/runbooks.md#scylladrilloverdue"
      - alert: ScyllaDrillGotNoCluster
        expr: |
          max by (job, namespace, cluster_namespace, cluster, drill) (
            scylla_task_sync_cluster_drill{job="scylla-task-sync", state="noCluster"}
            or scylla_task_sync_drill_detached{job="scylla-task-sync"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaDrillGotNoCluster", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The drill {{ $labels.drill }} could not be held, so it has tried no snapshot.
          runbook_url: "docs/runbooks.md#scylladrillgotnocluster"

      - alert: ScyllaClusterNotRepaired
        expr: |
          cluster:scylla_task_sync_last_repair:remembered{job="scylla-task-sync"} < time() - 10 * 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: No repair of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has succeeded in ten days.
          runbook_url: "docs/runbooks.md#scyllaclusternotrepaired"
      - alert: ScyllaBackupIdLost
        # Nothing undoes the loss, so this ends by itself, after long enough to outlast a weekend.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_id_lost_timestamp_seconds{job="scylla-task-sync"} > time() - 3 * 86400
            or ALERTS{job="scylla-task-sync", alertname="ScyllaBackupIdLost", alertstate="firing"}
            and on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_protection{job="scylla-task-sync", state="unknown"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaBackupIdLost", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        labels:
          severity: warning
        annotations:
          summary: Manager lost the {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }}, and gives its earlier snapshots 30 days.
          runbook_url: "docs/runbooks.md#scyllabackupidlost"
      - alert: ScyllaClusterNotInSync
        expr: |
          max by (job, namespace, cluster_namespace, cluster) (
            scylla_task_sync_cluster_error{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaClusterNotInSync", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace) ALERTS{job="scylla-task-sync", alertname=~"ScyllaManagerDown|ScyllaTaskSyncStalled"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The tasks of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} cannot be synced.
          runbook_url: "docs/runbooks.md#scyllaclusternotinsync"
      - alert: ScyllaTaskNotInSync
        # An error of the whole cluster shows on each of its tasks, so it neither starts nor ends this.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_in_sync{job="scylla-task-sync"} == 0
            unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_error{job="scylla-task-sync"} == 1
            or ALERTS{job="scylla-task-sync", alertname="ScyllaTaskNotInSync", alertstate="firing"}
            and on (job, namespace, cluster_namespace, cluster, type, task) scylla_task_sync_task_in_sync{job="scylla-task-sync"} == 0
            or ALERTS{job="scylla-task-sync", alertname="ScyllaTaskNotInSync", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_restoring{job="scylla-task-sync"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Manager does not hold the {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} as specified.
          runbook_url: "docs/runbooks.md#scyllatasknotinsync"
      - alert: ScyllaTaskPolicyNotReady
        # These two reasons have the two alerts above.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, reason) (
            scylla_task_sync_policy_ready{job="scylla-task-sync", reason!~"ClusterError|TaskError"} == 0
            or ALERTS{job="scylla-task-sync", alertname="ScyllaTaskPolicyNotReady", alertstate="firing"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The ScyllaTaskPolicy {{ $labels.cluster_namespace }}/{{ $labels.cluster }} is not Ready, with the reason {{ $labels.reason }}.
          runbook_url: "docs/runbooks.md#scyllataskpolicynotready"
      - alert: ScyllaTaskPaused
        # The day goes on counting while an error or a gap hides the pause.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="paused"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaTaskPaused"}
            and on (job, namespace, cluster_namespace, cluster, type, task) scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="error"}
            or ALERTS{job="scylla-task-sync", alertname="ScyllaTaskPaused"}
            unless on (job, namespace) scylla_task_sync_clusters{job="scylla-task-sync"}
          )
          unless on (job, namespace, cluster_namespace, cluster) scylla_task_sync_cluster_restoring{job="scylla-task-sync"}
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has been paused for a day.
          runbook_url: "docs/runbooks.md#scyllataskpaused"
