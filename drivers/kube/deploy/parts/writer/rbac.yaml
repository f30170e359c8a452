apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-schedule
rules:
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  # To learn what came of a request that was not answered.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # Placeholder pods. With --no-placeholder-pods, `create` can go.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # A placeholder blocks its owner's deletion, and some clusters ask this of whoever creates one.
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/binding, resourceclaims/status]
    verbs: [patch]
  # Their phase. They have no status subresource.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: longshore-schedule
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: longshore-schedule}
subjects:
  - {kind: ServiceAccount, name: longshore}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: longshore-lease
rules:
  # RBAC cannot limit `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [longshore]
    verbs: [get, update]
  # The last good configuration, and the history of use.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [longshore-accepted, longshore-history]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: longshore-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: longshore-lease}
subjects:
  - {kind: ServiceAccount, name: longshore}
