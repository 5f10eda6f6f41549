"""What a service has stored, seen as a whole: listings, participants, saved set-ups and deletion."""
