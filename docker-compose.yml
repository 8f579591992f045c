# Web, workers, PostgreSQL and Redis. docs/reference/install.md has the steps, and explains the worker's privileges.
name: handoff

x-handoff: &handoff
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp]
  # Caches only. Each container has a volume of its own, since they share no disk.
  volumes: [/data]
  networks: [default, storage]
  stop_grace_period: 5m
  env_file: [{ path: .env, required: false }]
  environment: &environment
    HANDOFF_DATABASE_URL: postgres://handoff:${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}@postgres/handoff
    HANDOFF_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, from openssl rand -hex 32}@redis
    HANDOFF_SECRET_KEY: ${HANDOFF_SECRET_KEY:?set it in .env, from openssl rand -hex 32}
    HANDOFF_PUBLIC_URL: ${HANDOFF_PUBLIC_URL:-http://localhost:8080}
    HANDOFF_ADMIN_TOKEN: ${HANDOFF_ADMIN_TOKEN:-}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *handoff
    # Logs go to standard error. Standard output has a sign-in link, which does not belong in the container's log.
    entrypoint: [sh, -c, 'exec handoff "$$@" >/dev/null', sh]
    command: [serve, --no-worker]
    ports: ["127.0.0.1:8080:8080"]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/readyz"]
      interval: 10s
      start_period: 1m

  worker:
    <<: *handoff
    command: [worker]
    environment:
      <<: *environment
      HANDOFF_METRICS_ADDR: 127.0.0.1:9090
    # The worker holds no capability itself. The set-uid newuidmap needs these, to give containers their ids.
    cap_add: [SETUID, SETGID, DAC_OVERRIDE, SYS_ADMIN]
    security_opt: [seccomp=deploy/seccomp.json, apparmor=unconfined, systempaths=unconfined]
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:9090/readyz"]
      interval: 10s
      start_period: 1m

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: handoff
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, handoff]
      interval: 5s

  # It only delivers jobs, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, from openssl rand -hex 32}
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" | exec redis-server - --save ""']
    init: true
    networks: [storage]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  storage:
    internal: true

volumes:
  postgres:
