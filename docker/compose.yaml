# First, in this folder:
#   (umask 077 && echo "NATS_TOKEN=$(openssl rand -hex 32)" > .env &&
#     docker compose run --rm --no-deps -T server grant NAME --hosts HOST > NAME.token)
# After a later grant or revoke: docker compose exec server sh -c 'kill -HUP 1'
# NATS has no TLS here, so it is on an internal network. Users of the host can reach that, so it asks for a token.
x-worker: &worker
  command: [worker, --nats, "nats:4222", --nats-plaintext, --nats-token-file, /run/secrets/nats-token]
  secrets: [nats-token]
  depends_on: [nats]
  networks: [cluster]
  healthcheck: { disable: true }
  restart: unless-stopped

services:
  nats:
    image: nats:2.10
    command: [--jetstream, --config, /nats.conf]
    configs: [{ source: nats, target: /nats.conf }]
    networks: [cluster]
    restart: unless-stopped

  server:
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [serve, --config, proofhouse.toml, --listen, "0.0.0.0:7420", --data-dir, data,
              --nats, "nats:4222", --nats-plaintext, --nats-token-file, /run/secrets/nats-token, --no-local-proving]
    secrets: [nats-token]
    depends_on: [nats]
    networks: [default, cluster]
    ports: ["7420:7420"]
    volumes: ["server:/var/lib/proofhouse"]
    restart: unless-stopped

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

networks:
  cluster: { internal: true }

volumes:
  server:
