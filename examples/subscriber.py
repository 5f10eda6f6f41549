"""Print each trial of the newest session: python subscriber.py [ADDRESS]"""

import sys

from rewp.clients import Client

with Client(*sys.argv[1:]) as client:
    for event in client.events(client.sessions(limit=1)[0]):
        if event.type == "trial":
            print(event.trial, event.valence.p_positive if event.valence else event.reason, "weak" * event.weak)
