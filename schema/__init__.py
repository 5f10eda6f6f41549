"""The events and requests that cross the wire."""
