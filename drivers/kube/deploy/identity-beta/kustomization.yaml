# ../identity for Kubernetes 1.34 and 1.35, where the API must be switched on.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../identity
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      - {op: replace, path: /apiVersion, value: admissionregistration.k8s.io/v1beta1}
