"""The service's token, and the task tokens that let a participant's page run one session's task and nothing else."""

import hmac
import logging
import secrets
from contextlib import suppress
from pathlib import Path

TASK_ROUTES = {
    ("GET", "/v1/clock"),
    ("GET", "/v1/sessions/{id}"),
    ("POST", "/v1/sessions/{id}/hold"),
    ("POST", "/v1/sessions/{id}/markers"),
    ("POST", "/v1/sessions/{id}/next"),
    ("POST", "/v1/sessions/{id}/notes"),
    ("WEBSOCKET", "/v1/sessions/{id}/ingest"),
}
"""What a task token allows. On the ingest websocket it may send markers, but no EEG."""


class Credentials:
    """A task token is a session's id with its HMAC, so it needs no storage and still holds after a restart.

    The HMAC's key includes the service's token, so that changing that token revokes every link. It also includes a
    random secret, so that a participant cannot use their link to test guesses at a short token.
    """

    def __init__(self, token: str, secret: str) -> None:
        self._token = token.encode()
        self._key = f"{secret} {token}".encode()

    def is_service_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self._token)

    def task_token(self, session: str) -> str:
        return f"task.{session}.{hmac.digest(self._key, session.encode(), 'sha256')[:16].hex()}"

    def session_of(self, given: str) -> str | None:
        """The id of the session whose task token this is, or None if it is no task token."""
        session = given.removeprefix("task.").partition(".")[0]
        return session if hmac.compare_digest(given.encode(), self.task_token(session).encode()) else None


def task_may(session: str, method: str, path: str) -> bool:
    return any((method, path) == (allowed, route.format(id=session)) for allowed, route in TASK_ROUTES)


def kept_secret(file: Path) -> str:
    """The random secret in a file, which is made on first use. It lets clients come back after a restart."""
    with suppress(FileNotFoundError):
        if secret := file.read_text(encoding="utf-8").strip():
            return secret
    secret = secrets.token_urlsafe(24)
    try:
        file.write_text(secret, encoding="utf-8")
    except OSError as error:
        logging.getLogger("rewp").error("%s cannot be written (%s), so it lasts only until a restart", file, error)
    return secret
