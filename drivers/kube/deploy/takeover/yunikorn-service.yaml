# YuniKorn's admission controller posts each ConfigMap change to this name, and scripts and
# Prometheus know it too. It lacks Longshore's label so that going back does not delete it.
apiVersion: v1
kind: Service
metadata:
  name: yunikorn-service
spec:
  selector:
    app.kubernetes.io/name: longshore
  ports:
    - {name: yunikorn-core, port: 9080, protocol: TCP, targetPort: 9080}
