"""Telling people and services of failures, findings, large moves and retractions.

An alert that cannot be sent is reported, and stops nothing. Addresses are secrets, and appear in no message.
"""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.errors import Say
from nowcast_pipeline.store.home import Home

if TYPE_CHECKING:
    from nowcast_pipeline.evaluation.findings import Finding
    from nowcast_pipeline.pipeline.publish import Publication
    from nowcast_pipeline.pipeline.study import Study

WEBHOOK_VARIABLE = "NOWCAST_WEBHOOK_URL"
ALERTS_VARIABLE = "NOWCAST_ALERT_URLS"
TIMEOUT_SECONDS = 10
# These describe how the study is set up, and a failed download has an alert of its own.
QUIET_CHECKS = ("series_present", "learnt_weights", "has_bands", "not_retracted", "failed_download")


def notify_failure(home: Home, message: str, say: Say) -> None:
    send({"event": "failure", "text": f"The nowcast in {home.path} failed: {message}"}, say)


def notify_findings(study: "Study", event: str, found: Sequence["Finding"], say: Say) -> bool:
    from nowcast_pipeline.pipeline.findings import messages

    said = messages(study, found)
    listed = [
        {
            "check": own.check,
            "series": own.series,
            "model": own.model,
            **message._asdict(),
            "text": message.text,
        }
        for own, message in zip(found, said, strict=True)
    ]
    lines = [
        f"{study.home.path}{_simulated(study)}",
        *(f"{message.title}: {message.text}" for message in said),
    ]
    return send({"event": event, "text": "\n".join(lines), "findings": listed}, say)


def notify_moves(home: Home, publication: "Publication", say: Say) -> None:
    """After a publication: the findings that were not announced yet, and any large move."""
    if not any(os.environ.get(name, "").strip() for name in (WEBHOOK_VARIABLE, ALERTS_VARIABLE)):
        return
    study, now = publication.study, publication.outlook.hybrid_by_period
    _announce_findings(publication, say)
    large = {
        period: move for period, move in publication.moves.items() if abs(move) > study.settings.large_move
    }
    if large:
        moves = [{"target": period, "move": move, "forecast": now[period]} for period, move in large.items()]
        words = "; ".join(f"{period} by {move:+.2f} to {now[period]:.2f}" for period, move in large.items())
        text = f"The {study.settings.target} nowcast in {home.path} moved{_simulated(study)}: {words}"
        send({"event": "large_move", "text": text, "moves": moves}, say)


def _announce_findings(publication: "Publication", say: Say) -> None:
    from nowcast_pipeline.pipeline.findings import findings

    study, announced = publication.study, []
    file = study.home.path / "announced.json"
    with suppress(OSError, ValueError):
        announced = json.loads(file.read_bytes())
    found = {
        repr((own.kind, own.series, own.model, own.facts.get("period"), own.facts.get("value"))): own
        for own in findings(study, publication.outlook)
        if own.check not in QUIET_CHECKS
    }
    new = [finding for key, finding in found.items() if key not in announced]
    if not new or notify_findings(study, "findings", new, say):
        write_text(file, json.dumps(list(found)))


def _simulated(study: "Study") -> str:
    return " (simulated data)" if study.history.simulated else ""


def send(message: dict[str, Any], say: Say) -> bool:
    """Whether every address took the message."""
    problems = [problem for problem in (_post(message), _alert(message)) if problem]
    for problem in problems:
        say(problem)
    return not problems


def _post(message: dict[str, Any]) -> str | None:
    if not (url := os.environ.get(WEBHOOK_VARIABLE, "").strip()):
        return None
    import httpx

    try:
        with _unlogged("httpx"):
            reply = httpx.post(url, json=message, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return f"The webhook in {WEBHOOK_VARIABLE} was not reached: {type(error).__name__}"
    return (
        None
        if reply.is_success
        else f"The webhook in {WEBHOOK_VARIABLE} answered with status {reply.status_code}"
    )


def _alert(message: dict[str, Any]) -> str | None:
    """Teams, Slack, e-mail and whatever else Apprise has an address for, each in its own format."""
    if not (urls := os.environ.get(ALERTS_VARIABLE, "").split()):
        return None
    import apprise

    failed = []
    with _unlogged("apprise", "urllib3.connectionpool", "urllib3.connection"):
        for number, url in enumerate(urls, start=1):
            # Without a picture, no message makes its reader's program call a third party.
            service = apprise.Apprise(
                asset=apprise.AppriseAsset(app_id="nowcast", image_url_mask="", image_url_logo="")
            )
            title = f"Nowcast: {message['event'].replace('_', ' ')}"
            if not (
                service.add(url)
                and service.notify(message["text"], title, body_format=apprise.NotifyFormat.TEXT)
            ):
                failed.append(str(number))
    return f"The alert was not sent to address {', '.join(failed)} in {ALERTS_VARIABLE}" if failed else None


@contextmanager
def _unlogged(*names: str) -> Iterator[None]:
    """These libraries log the address of each request."""
    loggers = {logger: logger.disabled for logger in map(logging.getLogger, names)}
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger, was_disabled in loggers.items():
            logger.disabled = was_disabled
