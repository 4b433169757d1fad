apiVersion: apps/v1
kind: Deployment
metadata:
  name: hmdp
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: hmdp}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hmdp}
    spec:
      terminationGracePeriodSeconds: 100  # the pause below, and 80 s for a full SMS queue to drain
      # The variables that Kubernetes would add, such as HMDP_PORT, look like our settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hmdp}
      containers:
        - name: hmdp
          image: hmdp
          command: [hmdp, serve, --host, 0.0.0.0, --port, "8000", --workers, "2"]
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - configMapRef: {name: hmdp}
            - secretRef: {name: hmdp}
          env:
            - name: HMDP_REDIS_URL
              value: "redis+sentinel://:$(REDIS_PASSWORD)@hmdp-redis-0.hmdp-redis,hmdp-redis-1.hmdp-redis,hmdp-redis-2.hmdp-redis/hmdp?sentinel_password=$(REDIS_PASSWORD)"
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3  # longer than a failover, which would fail every pod at once
          livenessProbe:  # a restart would not cure Redis or the database, so this asks neither
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:  # keep answering until the ingress has stopped sending
              exec: {command: [sleep, "10"]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}  # the workers share their metrics there
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hmdp
spec:
  selector: {app.kubernetes.io/name: hmdp}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hmdp
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hmdp}
