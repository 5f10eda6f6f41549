"""What can go wrong between a client and the service."""


class ServiceError(Exception):
    """The service refused, or could not do, what was asked. The message is fit to show to a user."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, where there is one."""


class UnreachableError(ServiceError):
    """The service does not answer."""


class BacklogError(ServiceError):
    """A sender holds more undelivered data than it may."""
