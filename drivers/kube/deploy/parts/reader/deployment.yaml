apiVersion: apps/v1
kind: Deployment
metadata:
  name: longshore
  labels:
    app.kubernetes.io/component: scheduler
spec:
  replicas: 2
  template:
    metadata:
      labels:
        # YuniKorn's admission controller leaves pods with this label to kube-scheduler. Without
        # it, Longshore's own pods would wait for a scheduler that is not running.
        app: yunikorn
    spec:
      serviceAccountName: longshore
      priorityClassName: longshore
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: longshore}
      containers:
        - name: longshore
          image: longshore
          args:
            - serve
            - --listen=:9080
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # Where a standby passes questions on to, while this replica leads.
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: http, containerPort: 9080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not /healthz: a restart cures nothing that turns it red.
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
