apiVersion: v2
name: scylla-task-sync
description: Keeps the backups and repairs of ScyllaClusters in step with Scylla Manager
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
