# Web, workers, PostgreSQL and Redis. docs/operations.md has the steps.
name: handoff

x-handoff: &handoff
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  environment:
    HANDOFF_DATABASE_URL: postgres://handoff:${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}@postgres/handoff
    HANDOFF_REDIS_URL: redis://redis
    HANDOFF_SECRET_KEY: ${HANDOFF_SECRET_KEY:?set it in .env, from openssl rand -hex 32}
    HANDOFF_PUBLIC_URL: ${HANDOFF_PUBLIC_URL:-http://localhost:8080}
    HANDOFF_ADMIN_TOKEN: ${HANDOFF_ADMIN_TOKEN:-}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *handoff
    command: [serve, --no-worker]
    ports: ["127.0.0.1:8080:8080"]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8080/healthz"]
      interval: 10s

  worker:
    <<: *handoff
    command: [worker]
    # Bubblewrap makes user namespaces and mounts a /proc of its own, which Docker's defaults forbid.
    # The worker still runs as an ordinary user with no capabilities.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: handoff
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, handoff]
      interval: 5s

  # It only delivers jobs, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
