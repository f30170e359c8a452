# The highest that is not reserved, so that work which fills the cluster cannot keep its scheduler out.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: longshore
value: 1000000000
description: For the pods of the Longshore scheduler.
