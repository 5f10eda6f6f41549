"""Exits with 0 if the service in this container answers."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

host = os.environ["REWP_HOST"]
address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), int(os.environ["REWP_PORT"])
if os.environ.get("REWP_TLS_CERT"):
    # The certificate names the machine, not this address, and nothing secret is sent.
    anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection(*address, timeout=4, context=anyone)
else:
    connection = HTTPConnection(*address, timeout=4)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
