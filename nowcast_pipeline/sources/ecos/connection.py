"""Paced HTTP calls to ECOS. The key is part of each URL, and no text leaves this module with it."""

import ipaddress
import json
import logging
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from nowcast_pipeline.errors import SettingsError, SourceError
from nowcast_pipeline.sources.ecos.replies import (
    TRANSIENT_TRIES,
    BlockError,
    CallError,
    OutageError,
    Page,
    SeriesError,
    StopError,
    read_page,
)
from nowcast_pipeline.sources.ecos.state import State

DEFAULT_BASE_URL = "https://ecos.bok.or.kr/api"
SAMPLE_KEY = "sample"
CALL_SECONDS = 1.0
BLOCK_SECONDS = 30 * 60
# ECOS cuts a query off after 60 seconds, and says so.
TIMEOUT = httpx.Timeout(70, connect=5)
OFFLINE_ROUTES = "Without ECOS, use `nowcast run --demo` (simulated data) or `nowcast run --data FILE`"
HTTP_LOGGERS = (
    "httpx",
    *(f"httpcore.{part}" for part in ("connection", "http11", "http2", "proxy", "socks")),
)


@dataclass(frozen=True)
class Access:
    """Where ECOS is, and how to call it."""

    base_url: str
    key: str = field(repr=False)
    call_seconds: float

    @classmethod
    def from_environment(cls) -> "Access":
        key = os.environ.get("ECOS_API_KEY", "").strip() or SAMPLE_KEY
        if not re.fullmatch(r"[A-Za-z0-9_-]{4,}", key):
            raise SourceError(
                "ECOS_API_KEY is not a key: a key is a run of letters and digits, with no quotes"
            )
        base_url = os.environ.get("ECOS_BASE_URL", "").strip().rstrip("/") or DEFAULT_BASE_URL
        try:
            url = httpx.URL(base_url)
        except httpx.InvalidURL:
            url = httpx.URL()
        local = _is_loopback(url.host)
        if not url.host or url.scheme not in (("https", "http") if local else ("https",)):
            raise SettingsError(
                f"ECOS_BASE_URL must be an https:// address: plain HTTP exposes the key. {OFFLINE_ROUTES}"
            )
        return cls(base_url, key, _test_interval() if local else CALL_SECONDS)

    @property
    def is_sample(self) -> bool:
        return self.key == SAMPLE_KEY

    @property
    def page_rows(self) -> int:
        return 10 if self.is_sample else 1000

    def redact(self, text: str) -> str:
        return text if self.is_sample else re.sub(self.key, "***", text, flags=re.IGNORECASE)


class Connection:
    """Makes calls one at a time: spaced, retried where that can help, and never during a block."""

    def __init__(
        self, access: Access, state: State, clock: Callable[[], float], sleep: Callable[[float], None]
    ) -> None:
        self.access = access
        self.state = state
        self.clock = clock
        self._sleep = sleep
        self._reached = False
        # Plain HTTP is for this machine only, so it must not go through a proxy.
        secure = httpx.URL(access.base_url).scheme == "https"
        self._http = httpx.Client(timeout=TIMEOUT, follow_redirects=False, trust_env=secure)

    @contextmanager
    def opened(self) -> Iterator[None]:
        loggers = [logging.getLogger(name) for name in HTTP_LOGGERS]
        for logger in loggers:
            logger.addFilter(self._redact_record)
        try:
            with self._http:
                yield
        finally:
            for logger in loggers:
                logger.removeFilter(self._redact_record)

    def require_no_block(self) -> None:
        waited = self.clock() - self.state.get("blocked_at", -math.inf)
        if abs(waited) < BLOCK_SECONDS:
            raise _blocked("too many calls", BLOCK_SECONDS - waited)

    def page(self, query: str, first_row: int) -> Page:
        """The page of a StatisticSearch query that starts at a row, counted from 1."""
        seen: Counter[str] = Counter()

        def tried_enough(call: RetryCallState) -> bool:
            error = call.outcome and call.outcome.exception()
            seen[type(error).__name__] += 1
            return not isinstance(error, CallError) or seen[type(error).__name__] >= error.tries

        retrying = Retrying(
            retry=retry_if_exception_type(CallError),
            stop=tried_enough,
            wait=wait_exponential(multiplier=2 * self.access.call_seconds),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._call, f"{first_row}/{first_row + self.access.page_rows - 1}/{query}")
        except BlockError as error:
            self.state.put("blocked_at", self.clock())
            raise _blocked(str(error), BLOCK_SECONDS) from None

    def _call(self, path: str) -> Page:
        since_last = max(0.0, self.clock() - self.state.get("called_at", -math.inf))
        if since_last < self.access.call_seconds:
            self._sleep(self.access.call_seconds - since_last)
        # Noted before the call in case of a kill, and after it because only then has ECOS surely seen it.
        self.state.put("called_at", self.clock())
        reply = self._send(path)
        self.state.put("called_at", self.clock())
        if isinstance(reply, CallError):
            raise reply
        return read_page(reply)

    def _send(self, path: str) -> Any:
        """The decoded body or an error. The error is returned, so that no chain leads back to the URL."""
        try:
            response = self._http.get(
                f"{self.access.base_url}/StatisticSearch/{self.access.key}/json/kr/{path}"
            )
        except httpx.HTTPError as error:
            return self._transport_error(error)
        self._reached = True
        status = response.status_code
        if 300 <= status < 400:
            return StopError(
                f"ECOS answers with a redirect (HTTP {status}); following it could expose the key"
            )
        if status == 429:
            return BlockError("too many calls (HTTP 429)", TRANSIENT_TRIES)
        try:
            body = json.loads(response.content, object_hook=self._redact_fields)
        except ValueError:
            body = None
        if (status == 200 and body is not None) or (isinstance(body, dict) and "RESULT" in body):
            return body
        if status == 200:
            return OutageError("the reply is not JSON", TRANSIENT_TRIES)
        return OutageError(f"HTTP {status}", TRANSIENT_TRIES if status >= 500 else 1)

    def _transport_error(self, error: httpx.HTTPError) -> CallError:
        cause = self.access.redact(str(error))[:200] or type(error).__name__
        host = httpx.URL(self.access.base_url).host
        if isinstance(error, httpx.ConnectError) and "SSL" in cause:
            return StopError(
                f"No secure connection to {host}: {cause}. Behind a proxy that inspects TLS, "
                f"point SSL_CERT_FILE at its certificate. {OFFLINE_ROUTES}"
            )
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            tries = TRANSIENT_TRIES if self._reached else 1
            return StopError(f"Cannot reach ECOS at {host}: {cause}. {OFFLINE_ROUTES}", tries)
        if isinstance(error, httpx.TimeoutException):
            return OutageError("no reply in time", 2)
        if isinstance(error, httpx.TransportError):
            return OutageError(f"the connection broke: {cause}", TRANSIENT_TRIES)
        return SeriesError(f"the reply is unreadable: {cause}")

    def _redact_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self.access.redact(v) if isinstance(v, str) else v for name, v in fields.items()}

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.access.redact(record.getMessage()), ()
        return True


def _blocked(cause: str, seconds: float) -> StopError:
    return StopError(
        f"ECOS has blocked calls for 30 minutes: {cause}. "
        f"Run the command again in {math.ceil(seconds / 60)} min; it resumes where it stopped"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _test_interval() -> float:
    text = os.environ.get("ECOS_CALL_INTERVAL", "").strip() or str(CALL_SECONDS)
    try:
        return min(CALL_SECONDS, max(0.0, float(text)))
    except ValueError:
        raise SettingsError(f"ECOS_CALL_INTERVAL must be a number of seconds, not '{text}'") from None
