# Sends new pods to the scheduler, and records who submitted each pod or template.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: longshore-admission
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, replicationcontrollers]
        operations: [CREATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        operations: [CREATE]
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs, jobs]
        operations: [CREATE]
  matchConditions:
    - name: not-a-schedulers-own
      expression: object.metadata.?labels.?app.orValue('') != 'yunikorn'
    # A Deployment would not know a ReplicaSet whose template had changed, and make more for ever.
    - name: not-a-deployments-replicaset
      expression: >-
        request.kind.kind != 'ReplicaSet' ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
  variables:
    - name: processed
      expression: >-
        namespaceObject.metadata.?annotations[?'yunikorn.apache.org/namespace.enableYuniKorn']
          .orValue(request.namespace == 'kube-system' ? 'false' : 'true') == 'true'
    - name: path
      expression: >-
        request.kind.kind == 'Pod' ? '' :
        request.kind.kind == 'CronJob' ? '/spec/jobTemplate/spec/template' : '/spec/template'
    - name: pod
      expression: >-
        request.kind.kind == 'Pod' ? dyn(object) :
        request.kind.kind == 'CronJob' ? dyn(object).?spec.?jobTemplate.?spec.?template.orValue({}) :
        dyn(object).?spec.?template.orValue({})
    - name: annotations
      expression: variables.pod.?metadata.?annotations.orValue({})
    # The same text as the policy longshore-user-info expects.
    - name: quoted
      expression: >-
        ([request.userInfo.username] + request.userInfo.?groups.orValue([])).map(name,
          '"' + name.replace('\\', '\\\\').replace('"', '\\"').replace('&', '\\u0026')
            .replace('<', '\\u003c').replace('>', '\\u003e') + '"')
    - name: caller
      expression: >-
        '{"user":' + variables.quoted[0] + (size(variables.quoted) == 1 ? '' :
          ',"groups":[' + variables.quoted.join(',').substring(size(variables.quoted[0]) + 1) + ']') + '}'
  mutations:
    # The name stays yunikorn, so that going back needs no change to any pod.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.processed && request.kind.kind == 'Pod'
            ? [JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'yunikorn'}] : []
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.processed || !has(variables.pod.metadata) ||
          variables.annotations[?'yunikorn.apache.org/user.info'].orValue('') != '' ? [] :
          size(variables.annotations) > 0
            ? [JSONPatch{op: 'add', value: variables.caller,
                path: variables.path + '/metadata/annotations/yunikorn.apache.org~1user.info'}]
            : [JSONPatch{op: 'add', value: {'yunikorn.apache.org/user.info': variables.caller},
                path: variables.path + '/metadata/annotations'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: longshore-admission
spec:
  policyName: longshore-admission
