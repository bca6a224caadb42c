# Health checks for Argo CD. Merge them into its ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file deploy/argocd/health.yaml
data:
  resource.customizations.health.scylla-task-sync.dev_ScyllaTaskPolicy: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, protected = conditions.Ready, conditions.Protected

    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "waiting for scylla-task-sync" }
    end
    -- The ScyllaCluster may come later in the same sync.
    if ready.reason == "NoScyllaCluster" then
      return { status = "Progressing", message = ready.message }
    end
    if ready.status ~= "True" then
      return { status = "Degraded", message = ready.message }
    end
    if obj.spec ~= nil and obj.spec.suspend then
      return { status = "Suspended", message = "the policy suspends every task" }
    end
    if protected ~= nil and protected.status == "False" then
      return { status = "Degraded", message = protected.message }
    end
    if protected ~= nil and protected.status == "Unknown" then
      return { status = "Progressing", message = protected.message }
    end
    return { status = "Healthy", message = ready.message }
  resource.customizations.health.scylla-task-sync.dev_ScyllaBackup: &job |
    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "waiting for scylla-task-sync" }
    end
    local ended = { Succeeded = "Healthy", Checked = "Healthy", Failed = "Degraded" }
    return { status = ended[status.phase] or "Progressing", message = status.message }
  resource.customizations.health.scylla-task-sync.dev_ScyllaRestore: *job
  resource.customizations.health.scylla-task-sync.dev_ScyllaRestoreDrill: |
    local status, spec = obj.status or {}, obj.spec or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "waiting for scylla-task-sync" }
    end
    if status.phase == "Failed" then
      return { status = "Degraded", message = status.message }
    end
    if spec.suspend then
      return { status = "Suspended", message = "the drill begins no more runs" }
    end
    if spec.cron == nil and status.phase ~= "Succeeded" then
      return { status = "Progressing", message = status.message }
    end
    -- A scheduled drill goes by its last result, so that a run holds up no sync.
    local last = (status.history or {})[1]
    if last ~= nil and last.result ~= "Succeeded" then
      return { status = "Degraded", message = last.message }
    end
    return { status = "Healthy", message = status.message }
