# Two nodes behind nginx, with Redis and MariaDB. Copy env.example to .env and fill it in; put
# fullchain.pem and privkey.pem in tls/.
name: hmdp

x-app: &app
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    TZ: ${TZ:-Asia/Shanghai}  # where "today" begins
    HMDP_ENV: production
    HMDP_TRUSTED_PROXIES: "1"
    HMDP_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    HMDP_DATABASE_URL: mysql+pymysql://hmdp:${DB_PASSWORD:?}@mariadb/hmdp

x-node: &node
  <<: *app
  # Each name has an IPv4 and an IPv6 address, and nginx uses both.
  command: [hmdp, serve, --host, "::", --workers, "2"]
  restart: unless-stopped
  stop_grace_period: 90s  # time for a full SMS queue to drain
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  app1: *node
  app2: *node

  migrate:
    <<: *app
    command: [hmdp, db, upgrade]
    depends_on:
      mariadb:
        condition: service_healthy

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx/site.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    depends_on:
      app1: {condition: service_started, restart: true}
      app2: {condition: service_started, restart: true}

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD:?}"]
    volumes:
      - ./redis/redis.conf:/etc/redis.conf:ro
      - redis:/data

  mariadb:
    image: mariadb:10.11
    restart: unless-stopped
    environment:
      MARIADB_DATABASE: hmdp
      MARIADB_USER: hmdp
      MARIADB_PASSWORD: ${DB_PASSWORD:?}
      MARIADB_RANDOM_ROOT_PASSWORD: "1"
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      retries: 20
    volumes:
      - mariadb:/var/lib/mysql

# Without IPv6 here, Docker relays IPv6 visitors from one address of its own, and they all share
# its limits. This needs Docker Engine 27 or later.
networks:
  default:
    enable_ipv6: true

volumes:
  redis:
  mariadb:
