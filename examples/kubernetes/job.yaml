apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  # Without this, each eviction counts against backoffLimit, and a few of them fail the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels:
        yunikorn.apache.org/queue: root.ml
    spec:
      schedulerName: longshore
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "600"]
          resources:
            requests: {cpu: 1}
