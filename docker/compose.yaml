# First, in this folder:
#   (umask 077 && printf 'NATS_TOKEN=%s\nDATABASE_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env &&
#     docker compose run --rm --no-deps -T server grant NAME --hosts HOST > NAME.token)
# Clients then take both servers: --server https://HOST:7420,https://HOST:7421
# After a later grant or revoke: docker compose kill --signal HUP server second-server
# NATS and PostgreSQL have no TLS here, so they are on an internal network. Users of the host can reach that, so each asks for a secret.
x-server: &server
  build: { context: .., dockerfile: docker/Dockerfile }
  command: [serve, --config, proofhouse.toml, --listen, "0.0.0.0:7420", --no-local-proving,
            --database, "postgres://proofhouse@database/proofhouse", --database-plaintext,
            --database-password-file, /run/secrets/database-password,
            --nats, "nats:4222", --nats-plaintext, --nats-token-file, /run/secrets/nats-token]
  secrets: [nats-token, database-password]
  depends_on: { nats: { condition: service_started }, database: { condition: service_healthy } }
  networks: [default, cluster]
  # The configuration and the certificate.
  volumes: ["server:/var/lib/proofhouse"]
  restart: unless-stopped

x-worker: &worker
  command: [worker, --nats, "nats:4222", --nats-plaintext, --nats-token-file, /run/secrets/nats-token,
            --listen, "0.0.0.0:7420", --max-proving-bytes, "${WORKER_MEMORY:-2GiB}"]
  secrets: [nats-token]
  depends_on: [nats]
  networks: [cluster]
  healthcheck: { test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7420/readyz"] }
  # It finishes its leaf first.
  stop_grace_period: 1m
  restart: unless-stopped

services:
  nats:
    image: nats:2.10
    command: [--jetstream, --config, /nats.conf]
    configs: [{ source: nats, target: /nats.conf }]
    networks: [cluster]
    restart: unless-stopped

  database:
    image: postgres:17
    environment: { POSTGRES_USER: proofhouse, POSTGRES_PASSWORD_FILE: /run/secrets/database-password, POSTGRES_INITDB_ARGS: --data-checksums }
    secrets: [database-password]
    healthcheck: { test: [CMD, pg_isready, --host, localhost], interval: 2s, start_period: 1m }
    networks: [cluster]
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped

  server:
    <<: *server
    ports: ["7420:7420"]

  second-server:
    <<: *server
    ports: ["7421:7420"]

  worker:
    <<: *worker
    build: { context: .., dockerfile: docker/Dockerfile }
    deploy: { replicas: 2 }

  cuda-worker:
    <<: *worker
    profiles: [cuda]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: { BASE: "nvidia/cuda:13.0.0-runtime-ubuntu24.04" }
    deploy:
      resources: { reservations: { devices: [{ driver: nvidia, count: all, capabilities: [gpu] }] } }

configs:
  nats:
    content: 'authorization { token: "${NATS_TOKEN:?see the top of compose.yaml}" }'

secrets:
  nats-token: { environment: NATS_TOKEN }
  database-password: { environment: DATABASE_PASSWORD }

networks:
  cluster: { internal: true }

volumes:
  database:
  server:
