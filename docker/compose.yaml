# docker compose -f docker/compose.yaml up --build
# The token: docker compose -f docker/compose.yaml exec rewp cat /data/token

x-rewp: &rewp
  image: rewp
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  rewp:
    <<: *rewp
    # On Linux, NETWORK_MODE=host lets LSL find every stream in the lab by itself.
    extends:
      file: network.yaml
      service: ${NETWORK_MODE:-bridge}
    extra_hosts: ["host.docker.internal:host-gateway"]
    environment:
      REWP_PORT: ${REWP_PORT:-8420}
      REWP_TOKEN: ${REWP_TOKEN:-}
      REWP_HOSTS: ${REWP_HOSTS:-}
      REWP_ORIGINS: ${REWP_ORIGINS:-}
      REWP_LSL_PEERS: 127.0.0.1,${REWP_LSL_PEERS:-host.docker.internal}
    volumes: ["data:/data"]
    restart: unless-stopped
    stop_grace_period: 30s

  # With --profile replay: a simulated recording, over LSL, into a session of its own.
  replay:
    <<: *rewp
    profiles: [replay]
    network_mode: service:rewp
    depends_on:
      rewp: { condition: service_healthy }
    entrypoint: [python, /opt/rewp/replay.py]
    healthcheck: { disable: true }
    environment:
      REWP_PORT: ${REWP_PORT:-8420}
      REWP_TOKEN: ${REWP_TOKEN:-}
      REPLAY_SPEED: ${REPLAY_SPEED:-1}
    volumes: ["data:/data:ro"]

volumes:
  data:
