# Needs POSTGRES_PASSWORD and REDIS_PASSWORD in .env: see docs/service.md.
name: kbq

x-kbq: &kbq
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  init: true
  environment:
    KBQ_DATABASE_URL: postgresql://kbq:${POSTGRES_PASSWORD:?set it in .env}@postgres/kbq
    KBQ_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    KBQ_LEASE_SECONDS: ${KBQ_LEASE_SECONDS:-}
    KBQ_STEP_LIMIT_SECONDS: ${KBQ_STEP_LIMIT_SECONDS:-}
    KBQ_PROCESSES: ${KBQ_PROCESSES:-}

x-after-migration: &after-migration
  <<: *kbq
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *after-migration
  restart: unless-stopped
  # Time to finish a running step. One that is cut short runs again elsewhere.
  stop_grace_period: 1m
  healthcheck:
    test: ["CMD", "kbq", "worker", "--check"]
    interval: 30s
    timeout: 15s
    start_period: 30s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: kbq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "kbq"]
      interval: 5s
      retries: 12

  # Keeps nothing on disk: the database knows which steps wait.
  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 12

  migrate:
    <<: *kbq
    image: localhost/kbq
    command: ["db", "upgrade"]
    depends_on:
      postgres:
        condition: service_healthy

  worker:
    <<: *worker
    command: ["worker", "--queues", "default"]

  trainer:
    <<: *worker
    command: ["worker", "--queues", "train", "--concurrency", "1"]

  beat:
    <<: *after-migration
    restart: unless-stopped
    command: ["beat"]

  # Only this machine reaches it. For others, see docs/server.md.
  server:
    <<: *after-migration
    restart: unless-stopped
    command: serve --host 0.0.0.0 --port 8000 ${KBQ_SERVE_OPTIONS:-}
    ports:
      - "127.0.0.1:${KBQ_PORT:-8000}:8000"
    stop_grace_period: 15s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/health", trust_env=False).raise_for_status()
      interval: 30s
      timeout: 15s
      start_period: 30s

  # docker compose run --rm kbq status
  kbq:
    <<: *after-migration
    profiles: ["cli"]
    image: localhost/kbq # as `migrate` has it, since `up --build` skips what is behind a profile
    working_dir: /files
    volumes:
      - ${KBQ_FILES:-.}:/files

volumes:
  database:
