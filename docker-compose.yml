# cp deploy/superloop.env.example .env, fill it in, then: docker compose up --build --detach --scale worker=3
name: superloop

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
x-web-url: &web-url ${SUPERLOOP_WEB_URL:-http://127.0.0.1:7355}

x-hardened: &hardened
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # it rotates

x-service: &service
  <<: *hardened
  build: {context: ., dockerfile: deploy/Dockerfile}
  depends_on:
    redis: {condition: service_healthy}
  volumes:
    # Unnamed, so that each container is a node of its own. Containers must never share a home.
    - /var/lib/superloop
    # Codex works here only with `sandbox = false`, as in deploy/config.toml.
    - ${SUPERLOOP_CONFIG_FILE:-./deploy/config.toml}:/var/lib/superloop/config.toml:ro
    # git's credentials and the agents' logins.
    - logins:/home/superloop

x-health: &health
  interval: 30s
  timeout: 15s
  start_period: 60s

services:
  redis:
    <<: *hardened
    image: redis:7.4-alpine
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    # The settings go in on stdin, which keeps the password out of `ps`.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        dir /data
        appendonly yes
        appendfsync always
        maxmemory-policy noeviction
        END
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]

  worker:
    <<: *service
    command: [superloop, worker]
    stop_grace_period: 30s  # jobs checkpoint first
    environment:
      SUPERLOOP_HOME: /var/lib/superloop
      SUPERLOOP_REDIS_URL: *redis-url
      # Each of these is passed on only if it is set.
      SUPERLOOP_CONCURRENCY:
      TZ:
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
      GEMINI_API_KEY:
      CODEX_API_KEY:
      CODEX_ACCESS_TOKEN:
      GITHUB_TOKEN:
      GITEA_TOKEN:
    healthcheck:
      <<: *health
      test: [CMD, superloop, health, worker]

  beat:
    <<: *service
    command: [superloop, beat]
    environment:
      SUPERLOOP_HOME: /var/lib/superloop
      SUPERLOOP_REDIS_URL: *redis-url
      SUPERLOOP_WEB_URL: *web-url  # for the links in notices
      TZ:
      GITHUB_TOKEN:
      GITEA_TOKEN:
    healthcheck:
      <<: *health
      test: [CMD, superloop, health, beat]

  flower:
    <<: *service
    command: [superloop, flower, --flower-port, "5555"]
    ports: ["127.0.0.1:${FLOWER_HOST_PORT:-5555}:5555"]
    volumes: [/var/lib/superloop]
    environment:
      SUPERLOOP_HOME: /var/lib/superloop
      SUPERLOOP_REDIS_URL: *redis-url
      SUPERLOOP_FLOWER_ADDRESS: 0.0.0.0  # of the container; the host has it on loopback only
      SUPERLOOP_FLOWER_LOGIN: ${SUPERLOOP_FLOWER_LOGIN:?Set SUPERLOOP_FLOWER_LOGIN in .env, as USER:PASSWORD}
    healthcheck:
      <<: *health
      test: [CMD, superloop, health, flower]

  web:
    <<: *service
    command: [superloop, web, --web-port, "7355"]
    ports: ["127.0.0.1:${WEB_HOST_PORT:-7355}:7355"]
    environment:
      SUPERLOOP_HOME: /var/lib/superloop
      SUPERLOOP_REDIS_URL: *redis-url
      SUPERLOOP_WEB_ADDRESS: 0.0.0.0  # of the container; the host has it on loopback only
      # Without these, the container makes tokens of its own, which last as long as its volume.
      SUPERLOOP_WEB_TOKEN:
      SUPERLOOP_WEB_READ_TOKEN:
      SUPERLOOP_WEB_URL: *web-url
      TZ:
      GITHUB_TOKEN:
      GITEA_TOKEN:
    healthcheck:
      <<: *health
      test: [CMD, superloop, health, web]

volumes:
  redis:
  logins:
