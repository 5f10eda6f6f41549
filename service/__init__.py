"""Sessions, REST, websockets, storage and the command line."""
