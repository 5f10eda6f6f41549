"""The errors that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


class NotFoundError(InputError):
    """The thing named does not exist."""


class UnknownNameError(InputError):
    """A decoding method, learner or task is asked for that is neither built in nor installed."""


class ConflictError(InputError):
    """The request is sound, but not in the present state of things."""


class BusyError(InputError):
    """A limit on how much may go on at once has been reached."""
