# A new release's pods exit until this has run, and the old ones serve meanwhile.
apiVersion: batch/v1
kind: Job
metadata:
  name: hmdp-migrate
spec:
  backoffLimit: 6
  ttlSecondsAfterFinished: 600  # a Job cannot be changed, so it must be gone by the next release
  template:
    metadata:
      labels: {app.kubernetes.io/name: hmdp-migrate}
    spec:
      restartPolicy: Never
      # The variables that Kubernetes would add, such as HMDP_PORT, look like our settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: migrate
          image: hmdp
          command: [hmdp, db, upgrade]
          envFrom:
            - configMapRef: {name: hmdp}
            - secretRef: {name: hmdp}
          env:
            - name: HMDP_REDIS_URL
              value: "redis+sentinel://:$(REDIS_PASSWORD)@hmdp-redis-0.hmdp-redis,hmdp-redis-1.hmdp-redis,hmdp-redis-2.hmdp-redis/hmdp?sentinel_password=$(REDIS_PASSWORD)"
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
