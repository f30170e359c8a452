apiVersion: v1
kind: Service
metadata:
  name: longshore
spec:
  ports:
    - {name: http, port: 9080, targetPort: http}
