# The workload of YUNIKORN-516 as Kubernetes Jobs: 2, 4 and 10 pods, in gangs of 2, 2 and 3 whose
# task groups all have one name. There, the placeholders came and went and the pods stayed pending.
# Each gang must start whole, and all sixteen pods must run, on any cluster that holds three of them.
apiVersion: batch/v1
kind: Job
metadata:
  name: small
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels:
        applicationId: small
        queue: root.batch
      annotations:
        yunikorn.apache.org/task-group-name: tg1
        yunikorn.apache.org/task-groups: |
          [{"name": "tg1", "minMember": 2, "minResource": {"cpu": "1", "memory": "512Mi"}}]
    spec:
      schedulerName: longshore
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "30"]
          resources:
            requests: {cpu: "1", memory: 512Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: medium
spec:
  completions: 4
  parallelism: 4
  template:
    metadata:
      labels:
        applicationId: medium
        queue: root.batch
      annotations:
        yunikorn.apache.org/task-group-name: tg1
        yunikorn.apache.org/task-groups: |
          [{"name": "tg1", "minMember": 2, "minResource": {"cpu": "1", "memory": "512Mi"}}]
    spec:
      schedulerName: longshore
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "30"]
          resources:
            requests: {cpu: "1", memory: 512Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: large
spec:
  completions: 10
  parallelism: 10
  template:
    metadata:
      labels:
        applicationId: large
        queue: root.batch
      annotations:
        yunikorn.apache.org/task-group-name: tg1
        yunikorn.apache.org/task-groups: |
          [{"name": "tg1", "minMember": 3, "minResource": {"cpu": "1", "memory": "512Mi"}}]
    spec:
      schedulerName: longshore
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          command: [sleep, "30"]
          resources:
            requests: {cpu: "1", memory: 512Mi}
