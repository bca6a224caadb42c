groups:
  - name: scylla-task-sync.tasks
    rules:
      # A task that keeps retrying passes through failed, running and overdue, and each change would reset an alert's
      # timer. These two series become 1 with their verdict, and stay 1 until the task is ok, pending or paused.
      - record: task:scylla_task_sync_failed:latched
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="failed"}
            or 0 * scylla_task_sync_task_verdict{job="scylla-task-sync"}
            or (
              last_over_time(task:scylla_task_sync_failed:latched{job="scylla-task-sync"}[1h])
              and on (cluster_namespace, cluster, type, task)
              scylla_task_sync_task_verdict{job="scylla-task-sync", verdict=~"running|overdue|error"}
            )
          )
      - record: task:scylla_task_sync_overdue:latched
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="overdue"}
            or 0 * scylla_task_sync_task_verdict{job="scylla-task-sync"}
            or (
              last_over_time(task:scylla_task_sync_overdue:latched{job="scylla-task-sync"}[1h])
              and on (cluster_namespace, cluster, type, task)
              scylla_task_sync_task_verdict{job="scylla-task-sync", verdict=~"running|failed|error"}
            )
          )

      - alert: ScyllaTaskOverdue
        expr: task:scylla_task_sync_overdue:latched{job="scylla-task-sync"} == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has not succeeded since it was due.
      - alert: ScyllaTaskFailed
        expr: task:scylla_task_sync_failed:latched{job="scylla-task-sync"} == 1
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} failed, and has not succeeded since.
      - alert: ScyllaTaskNotInSync
        # An error of the whole cluster shows on each of its tasks, and has the next alert to itself.
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="error"}
          )
          unless on (cluster_namespace, cluster) scylla_task_sync_cluster_error{job="scylla-task-sync"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Manager does not hold the {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} as specified.
      - alert: ScyllaClusterNotInSync
        expr: max by (job, namespace, cluster_namespace, cluster) (scylla_task_sync_cluster_error{job="scylla-task-sync"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The tasks of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} cannot be synced.
      - alert: ScyllaSnapshotsAtRisk
        expr: max by (job, namespace, cluster_namespace, cluster) (scylla_task_sync_cluster_snapshots_at_risk{job="scylla-task-sync"}) == 1
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: Manager has dropped the retention of a stopped backup of {{ $labels.cluster_namespace }}/{{ $labels.cluster }}, and does not let it be parked.
      - alert: ScyllaTaskPaused
        expr: |
          max by (job, namespace, cluster_namespace, cluster, type, task) (
            scylla_task_sync_task_verdict{job="scylla-task-sync", verdict="paused"}
          )
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.type }} {{ $labels.task }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster }} has been paused for a day.

  - name: scylla-task-sync.service
    rules:
      - alert: ScyllaTaskSyncDown
        expr: |
          absent(scylla_task_sync_ready{job="scylla-task-sync"})
          or max by (job, namespace) (scylla_task_sync_ready{job="scylla-task-sync"}) == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No replica of scylla-task-sync is ready and scraped, so a failed backup would go unnoticed.
      - alert: ScyllaTaskSyncStalled
        expr: |
          time() - max by (job, namespace) (scylla_task_sync_last_sync_timestamp_seconds{job="scylla-task-sync"})
          > 3 * max by (job, namespace) (scylla_task_sync_resync_interval_seconds{job="scylla-task-sync"}) + 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: scylla-task-sync has stopped finishing syncs, so its verdicts are out of date.
      - alert: ScyllaTaskSyncBehind
        expr: |
          time() - max by (job, namespace) (scylla_task_sync_oldest_report_timestamp_seconds{job="scylla-task-sync"})
          > 3 * max by (job, namespace) (scylla_task_sync_resync_interval_seconds{job="scylla-task-sync"}) + 900
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: At least one cluster has missed several sweeps of scylla-task-sync.
