# Stands in for YuniKorn's admission controller, where admissionregistration.k8s.io/v1 has
# MutatingAdmissionPolicy. For v1beta1, apply ../admission-beta.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - policy.yaml
