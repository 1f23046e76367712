# First: docker compose run --rm --no-deps server grant NAME --hosts HOST
# NATS has neither TLS nor credentials here, so it is on a network that only these containers can reach.
x-worker: &worker
  command: [worker, --nats, "nats:4222", --nats-plaintext]
  depends_on: [nats]
  networks: [cluster]
  healthcheck: { disable: true }
  restart: unless-stopped

services:
  nats:
    image: nats:2.10
    command: [--jetstream]
    networks: [cluster]
    restart: unless-stopped

  server:
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [serve, --config, proofhouse.toml, --listen, "0.0.0.0:7420", --data-dir, data,
              --nats, "nats:4222", --nats-plaintext, --no-local-proving]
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

networks:
  cluster: { internal: true }

volumes:
  server:
