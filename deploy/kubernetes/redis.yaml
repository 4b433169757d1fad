apiVersion: v1
kind: Service
metadata:
  name: hmdp-redis
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a pod must resolve its own name before it can be ready
  selector: {app.kubernetes.io/name: hmdp-redis}
  ports:
    - {name: redis, port: 6379}
    - {name: sentinel, port: 26379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hmdp-redis
spec:
  serviceName: hmdp-redis
  replicas: 3
  podManagementPolicy: Parallel  # after a full restart, the master may be any of them
  selector:
    matchLabels: {app.kubernetes.io/name: hmdp-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hmdp-redis}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hmdp-redis}
      containers:
        - name: redis
          image: redis:7.4
          command: [sh, /scripts/start-redis.sh, redis]
          workingDir: /data
          ports:
            - {name: redis, containerPort: 6379}
          env: &env
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: hmdp, key: REDIS_PASSWORD}
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli info replication | grep -qE 'role:master|master_link_status:up'"]
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
            initialDelaySeconds: 30
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "1", memory: 2Gi}  # twice maxmemory, for the fork that rewrites its file
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: scripts, mountPath: /scripts}
        - name: sentinel
          image: redis:7.4
          command: [sh, /scripts/start-redis.sh, sentinel]
          workingDir: /data
          ports:
            - {name: sentinel, containerPort: 26379}
          env: *env
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli -p 26379 sentinel ckquorum hmdp | grep -q ^OK"]
            # The Sentinels need 15 s to meet a pod before the next one goes. Before Kubernetes 1.34,
            # minReadySeconds would be ignored under Parallel, so four passes in a row give that time.
            periodSeconds: 5
            successThreshold: 4
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: sentinel}
            initialDelaySeconds: 30
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {cpu: 500m, memory: 128Mi}
          securityContext: *locked
          volumeMounts: *mounts
      volumes:
        - name: scripts
          configMap: {name: hmdp-redis}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hmdp-redis
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hmdp-redis}
