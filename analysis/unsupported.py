"""How an analysis says that the data cannot carry it."""


class Unsupported(Exception):
    """The analysis is left out. The message is the reason that the report gives."""
