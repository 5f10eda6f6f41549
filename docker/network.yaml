# The two ways in which compose.yaml can connect the service. NETWORK_MODE picks one.
# They stand apart because Docker refuses to publish ports from a container on the host's network.

services:
  bridge:
    network_mode: bridge
    # PUBLISH_ON=0.0.0.0 opens the service to other machines.
    ports: ["${PUBLISH_ON:-127.0.0.1}:${REWP_PORT:-8420}:${REWP_PORT:-8420}"]
  host:
    network_mode: host
