"""Requests to an S3 server, through obstore, with the settings of the process that makes them.

No error of obstore's is passed on, since it quotes the server, and a server may quote the credentials.
"""

import functools
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from cvdist.errors import InputError

T = TypeVar("T")

_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
_IN_HEADERS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION")
_PASSING = {"RequestTimeout", "SlowDown", "OperationAborted", "ConditionalRequestConflict"}
_REMEDIES = {
    "NoSuchBucket": "Check the bucket's name, or create the bucket",
    "RequestTimeTooSkewed": "Set this machine's clock",
    "ExpiredToken": "Renew AWS_SESSION_TOKEN and its keys",
    "XMinioStorageFull": "Make room on the server",
}


class Conflict(Exception):
    """The condition of a write did not hold."""


class RequestFailed(Exception):
    """A request that failed for good, in words that are safe to show."""


def endpoint() -> str:
    """Never a default: a forgotten setting must not send a study, or a key's name, to a stranger."""
    name = next((name for name in _ENDPOINTS if os.environ.get(name)), None)
    if name is None:
        raise InputError(
            "an s3:// store needs its server's address in AWS_ENDPOINT_URL, such as "
            "https://s3.eu-west-1.amazonaws.com. Set that, or give a path on a file system."
        )
    match = re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:(\d+))?(/[\w./-]*)?", os.environ[name], re.ASCII)
    if not match or int(match[3] or 0) > 65535:
        raise InputError(f"{name} must be https://HOST or http://HOST:PORT, with no password or blank in it.")
    return os.environ[name].rstrip("/")


def client_for(bucket: str, prefix: str) -> Any:
    settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _client(bucket, prefix, endpoint(), settings)


@functools.lru_cache(maxsize=16)
def _client(bucket: str, prefix: str, address: str, settings: tuple[tuple[str, str], ...]) -> Any:
    _check_credentials(dict(settings))
    try:
        from obstore.exceptions import BaseError
        from obstore.store import S3Store
    except ImportError:
        raise InputError("an s3:// store needs obstore: pip install obstore, or the extra `s3`.") from None
    try:
        return S3Store(
            bucket,
            prefix=prefix or None,
            config={"aws_endpoint_url_s3": address, "conditional_put": "etag"},
            client_options={"allow_http": address.startswith("http:"), "timeout": "60s"},
            retry_config={"max_retries": 0},  # its own waiting would not hear Ctrl-C
        )
    except (BaseError, ValueError):
        names = ", ".join(name for name, _ in settings)
        raise InputError(f"obstore rejects one of the settings {names}. Check their values.") from None


def _check_credentials(settings: dict[str, str]) -> None:
    """Left to itself, obstore would ask a cloud's metadata service, or panic at a line end."""
    is_anonymous = settings.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true")
    if not is_anonymous and not any(all(map(settings.get, names)) for names in _CREDENTIALS):
        raise InputError(
            "an s3:// store needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (files in "
            "~/.aws are not read), or AWS_SKIP_SIGNATURE=true to read a public bucket."
        )
    for name in _IN_HEADERS:
        if not re.fullmatch("[ -~]*", settings.get(name, "")):
            raise InputError(f"{name} holds a line end or another stray character. Set it without that.")


def request(action: Callable[[], T], patience: float) -> T | None:
    """Repeat a request for `patience` seconds while the server is away. None where the key is missing."""
    from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

    deadline, pause = time.monotonic() + patience, 0.02
    while True:
        try:
            return action()
        except (AlreadyExistsError, PreconditionError):
            raise Conflict from None
        except (BaseError, OSError) as error:
            status = int(_found(r"status code: (\d{3})", error) or 0)
            code = _found(r"<Code>(\w{1,60})</Code>", error)
            if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
                return None
            cause = _found(r"(?i)(connection refused|dns error|certificate|timed ?out|redirect)", error)
        is_passing = status in (0, 408, 429, 500, 502, 503, 504) or code in _PASSING
        if not is_passing or time.monotonic() + pause > deadline:
            raise RequestFailed(_explained(status, code, cause))
        time.sleep(pause)
        pause = min(2 * pause, 3)


def _found(pattern: str, error: Exception) -> str:
    return match[1] if (match := re.search(pattern, str(error))) else ""


def _explained(status: int, code: str, cause: str) -> str:
    if not status:
        why = f" ({cause.lower()})" if cause else ""
        return f"{endpoint()} cannot be reached{why}. Check the server, AWS_ENDPOINT_URL and AWS_REGION"
    usual = "Check the server" if status >= 500 else "Check the AWS_* settings, and what their keys may do"
    return f"{endpoint()} answers {f'{status} {code}'.strip()}. {_REMEDIES.get(code, usual)}"
