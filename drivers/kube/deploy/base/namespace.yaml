apiVersion: v1
kind: Namespace
metadata:
  name: longshore
  labels:
    pod-security.kubernetes.io/enforce: restricted
