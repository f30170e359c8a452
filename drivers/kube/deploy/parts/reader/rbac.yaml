apiVersion: v1
kind: ServiceAccount
metadata:
  name: longshore
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-read
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.run.ai, scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [kai.scheduler, kueue.x-k8s.io]
    resources: [topologies]
    verbs: [list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  # To learn whether anything records who makes a pod.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicybindings, mutatingwebhookconfigurations]
    verbs: [list, watch]
  # To learn who calls its API. A review changes nothing.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# For those who read the API or the dashboard from another pod. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-view
rules:
  - apiGroups: [longshore.io]
    resources: [views]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: longshore-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: longshore-read}
subjects:
  - {kind: ServiceAccount, name: longshore}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: longshore-configuration
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: longshore-configuration
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: longshore-configuration}
subjects:
  - {kind: ServiceAccount, name: longshore}
