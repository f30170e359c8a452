# Without this, a renewal of the Lease queues behind the scheduler's own binds.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: longshore-lease
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: longshore, namespace: longshore}}
        - {kind: ServiceAccount, serviceAccount: {name: longshore, namespace: yunikorn}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: ["*"]
          verbs: [create, get, update]
