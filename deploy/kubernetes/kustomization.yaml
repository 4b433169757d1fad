# A base for your own overlay, which sets the image and makes the Secret `hmdp`.
# See docs/kubernetes.md. The files are checked against the schemas, but no cluster has run them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - app.yaml
  - migrate.yaml
  - redis.yaml

configMapGenerator:
  - name: hmdp
    literals:
      - TZ=Asia/Shanghai  # where "today" begins
      - HMDP_ENV=production
      - HMDP_TRUSTED_PROXIES=1
  - name: hmdp-redis
    files:
      - start-redis.sh
