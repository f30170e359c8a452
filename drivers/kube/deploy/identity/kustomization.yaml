# Records who makes each pod or template, and leaves its scheduler as it is. For a cluster whose
# MutatingAdmissionPolicy is still in v1beta1, apply ../identity-beta.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../admission
patches:
  - target: {kind: MutatingAdmissionPolicy}
    patch: |
      - {op: replace, path: /metadata/name, value: longshore-identity}
      - {op: remove, path: /spec/mutations/0}
  - target: {kind: MutatingAdmissionPolicyBinding}
    patch: |
      - {op: replace, path: /metadata/name, value: longshore-identity}
      - {op: replace, path: /spec/policyName, value: longshore-identity}
