"""Requests to an S3 server, through obstore, with the settings of the process that makes them.

No error of obstore's is passed on, since it quotes the server, and a server may quote the credentials.
"""

import functools
import os
import re
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from cvdist.errors import InputError

if TYPE_CHECKING:
    from obstore.store import S3Store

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
SILENCE_SECONDS = 60  # how long a server may leave a small request unanswered, or pause in a download
_SLOWEST_BYTES_PER_SECOND = 20_000  # an upload that is slower than this counts as stalled

# The failures that another try may mend.
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_PASSING_CODES = {
    "ConditionalRequestConflict",
    "InternalError",
    "OperationAborted",
    "RequestTimeout",
    "ServiceUnavailable",
    "SlowDown",
}
_REMEDIES = {
    "NoSuchBucket": "Check the bucket's name, or create the bucket",
    "RequestTimeTooSkewed": "Set this machine's clock",
    "ExpiredToken": "Renew AWS_SESSION_TOKEN and its keys",
    "XMinioStorageFull": "Make room on the server",
}


class Conflict(Exception):
    """The condition of a write did not hold."""


class RequestFailed(Exception):
    """A request that failed, in words that are safe to show."""


class PassingFailure(RequestFailed):
    """A request that failed, and may succeed if it is repeated."""


def endpoint() -> str:
    """Read the server's address. It has no default, so a forgotten setting sends nothing to a stranger."""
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


def client_for(bucket: str, prefix: str, upload_bytes: int = 0) -> "S3Store":
    """Give a client that waits long enough for an upload of this size. A download may take any time."""
    settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    # The client hears nothing until an upload has ended. Whole minutes keep the clients few.
    upload_minutes = round(upload_bytes / _SLOWEST_BYTES_PER_SECOND / 60)
    return _client(bucket, prefix, endpoint(), settings, SILENCE_SECONDS + 60 * upload_minutes)


@functools.lru_cache(maxsize=16)
def _client(
    bucket: str, prefix: str, address: str, settings: tuple[tuple[str, str], ...], silence_seconds: float
) -> "S3Store":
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
            client_options={
                "allow_http": address.startswith("http:"),
                "read_timeout": timedelta(seconds=silence_seconds),
                "timeout": timedelta(days=7),  # for the whole request; it cannot be turned off
            },
            retry_config={"max_retries": 0},  # its own waiting would not hear Ctrl-C
        )
    except (BaseError, ValueError):
        names = ", ".join(name for name, _ in settings)
        raise InputError(f"obstore rejects one of the settings {names}. Check their values.") from None


def _check_credentials(settings: dict[str, str]) -> None:
    """Refuse missing or garbled keys, at which obstore would ask a cloud's metadata service, or panic."""
    is_anonymous = settings.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true")
    if not is_anonymous and not any(all(map(settings.get, names)) for names in _CREDENTIALS):
        raise InputError(
            "an s3:// store needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (files in "
            "~/.aws are not read), or AWS_SKIP_SIGNATURE=true to read a public bucket."
        )
    for name in _IN_HEADERS:
        if not re.fullmatch("[ -~]*", settings.get(name, "")):
            raise InputError(f"{name} holds a line end or another stray character. Set it without that.")


def request(action: Callable[[], T], patience: float, is_conditional: bool = False) -> T | None:
    """Make a request, and repeat it for `patience` seconds while it fails in a way that may pass.

    Returns None where the key is missing. Raises RequestFailed or, for a conditional write, Conflict.
    """
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PassingFailure),
        wait=tenacity.wait_exponential(multiplier=0.02, max=3),
        stop=tenacity.stop_before_delay(patience),
        reraise=True,
    )
    return retrying(_try_once, action, is_conditional)


def _try_once(action: Callable[[], T], is_conditional: bool) -> T | None:
    from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

    try:
        return action()
    except (BaseError, OSError) as error:
        failure = _failure(str(error))
        if isinstance(error, FileNotFoundError) and "<Code>NoSuchBucket<" not in str(error):
            return None
        is_refused = isinstance(error, AlreadyExistsError | PreconditionError)
        is_busy = isinstance(failure, PassingFailure) and "status code: 409" in str(error)
        if is_conditional and is_refused and not is_busy:
            raise Conflict from None
        raise failure from None


def _failure(text: str) -> RequestFailed:
    """Make our own error from the text of obstore's, taking only the status, the code and a known cause."""
    status = int(_first_group(r"status code: (\d{3})", text) or 0)
    # A delete of several keys is answered with 200, and a code for each key that was refused.
    delete_code = _first_group(r"DeleteObjects request failed.*\(code: (\w{1,60})\)", text)
    code = delete_code or _first_group(r"<Code>(\w{1,60})</Code>", text)
    if not status and not code:
        return PassingFailure(_without_answer(text))

    answer = " ".join(str(part) for part in (status, code) if part)
    if delete_code or "?delete " in text:
        answer += " to a delete"
    is_passing = status in _PASSING_STATUSES or code in _PASSING_CODES
    if code in _REMEDIES:
        remedy = _REMEDIES[code]
    elif is_passing or status >= 500:
        remedy = "Check the server"
    else:
        remedy = "Check the AWS_* settings, and what their keys may do"
    message = f"{endpoint()} answers {answer}. {remedy}"
    return PassingFailure(message) if is_passing else RequestFailed(message)


def _without_answer(text: str) -> str:
    """Explain a request that got no answer, or none that S3 would give."""
    if re.search(r"(?i)invalid \w+ response|unable to extract metadata", text):
        return f"{endpoint()} does not answer as an S3 server does. Check AWS_ENDPOINT_URL"
    cause = _first_group(r"(?i)(connection refused|dns error|certificate|timed ?out|redirect)", text)
    why = f" ({cause.lower()})" if cause else ""
    return f"{endpoint()} cannot be reached{why}. Check the server, AWS_ENDPOINT_URL and AWS_REGION"


def _first_group(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match[1] if match else None
