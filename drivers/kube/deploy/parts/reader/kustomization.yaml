# The scheduler, with the right to look and no other. Every installation starts from this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - priority-class.yaml
  - deployment.yaml
  - service.yaml
labels:
  - pairs: {app.kubernetes.io/name: longshore}
    includeSelectors: true
images:
  # Name your own build here.
  - name: longshore
    newName: longshore
    newTag: 0.1.0
