apiVersion: batch/v1
kind: Job
metadata: {name: j, annotations: {longshore.io/submit-at: 5s, longshore.io/run-for: 1m}}
spec:
  completions: 4
  parallelism: 2
  template:
    metadata:
      labels: {applicationId: j, queue: root.q}
      annotations:
        yunikorn.apache.org/user.info: '{"user": "ann", "groups": ["ml"]}'
        yunikorn.apache.org/task-group-name: w
        yunikorn.apache.org/task-groups: '[{"name": "w", "minMember": 2, "minResource": {"cpu": "1"}}]'
        yunikorn.apache.org/schedulingPolicyParameters: placeholderTimeoutInSeconds=9 gangSchedulingStyle=Hard
    spec: &pod {containers: [{resources: {requests: {cpu: 1}}}]}
---
{kind: Deployment, metadata: {name: d}, spec: {replicas: 3, template: {spec: {containers: [{}]}}}}
---
{kind: DaemonSet, metadata: {name: s}, spec: {template: {spec: {hostNetwork: true, containers: [{}]}}}}
--user=ann:ml,ops--nodes=2:cpu=8,memory=32Gi