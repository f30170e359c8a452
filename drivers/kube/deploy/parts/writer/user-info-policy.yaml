# Queue ACLs and user limits believe a pod's user.info annotation. This makes it true: you may
# name only yourself, unless you hold the role longshore-submit-for-others.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: longshore-user-info
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to a pod's status can change its annotations.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status, replicationcontrollers]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs, jobs]
        operations: [CREATE, UPDATE]
  variables:
    - name: isPod
      expression: request.kind.kind == 'Pod'
    # After the request and before it. An absent annotation is ''.
    - name: claims
      expression: >-
        [object, oldObject].map(o, o == null ? '' :
          (variables.isPod ? optional.of(o) :
            request.kind.kind == 'CronJob' ? o.?spec.?jobTemplate.?spec.?template : o.?spec.?template
          ).?metadata.?annotations[?'yunikorn.apache.org/user.info'].orValue(''))
    - name: unchanged
      expression: variables.claims[0] == variables.claims[1]
    # CEL cannot parse JSON, so the caller is written out as Go's encoder would, and so as
    # YuniKorn's admission controller does.
    - name: quoted
      expression: >-
        ([request.userInfo.username] + request.userInfo.?groups.orValue([])).map(name,
          '"' + name.replace('\\', '\\\\').replace('"', '\\"').replace('&', '\\u0026')
            .replace('<', '\\u003c').replace('>', '\\u003e') + '"')
    - name: caller
      expression: >-
        '{"user":' + variables.quoted[0] + (size(variables.quoted) == 1 ? '' :
          ',"groups":[' + variables.quoted.join(',').substring(size(variables.quoted[0]) + 1) + ']') + '}'
  validations:
    - expression: variables.unchanged || !variables.isPod || request.operation == 'CREATE'
      reason: Forbidden
      message: a pod's annotation yunikorn.apache.org/user.info cannot change
    - expression: >-
        variables.unchanged || variables.claims[0] == '' || variables.claims[0] == variables.caller ||
        authorizer.group('longshore.io').resource('userinfo').namespace(request.namespace)
          .check('set').allowed()
      reason: Forbidden
      messageExpression: >-
        'the annotation yunikorn.apache.org/user.info must be absent or exactly ' + variables.caller +
        ', unless you hold the role longshore-submit-for-others'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: longshore-user-info
spec:
  policyName: longshore-user-info
  validationActions: [Deny]
---
# Bind it to operators and portals that submit work for their users; a RoleBinding limits it to
# one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-submit-for-others
rules:
  - apiGroups: [longshore.io]
    resources: [userinfo]
    verbs: [set]
---
# Kubernetes' controllers copy the annotation from templates that the policy has checked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: longshore-submit-for-others
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: longshore-submit-for-others}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:kube-system"}
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-controller-manager"}
