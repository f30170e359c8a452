apiVersion: v2
name: longshore
description: A scheduler for large clusters, with hierarchical queues, gangs and preemption
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
