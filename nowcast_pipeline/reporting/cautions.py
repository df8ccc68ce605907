"""What a reader must know before trusting an outlook: its labels, and every finding."""

from dataclasses import dataclass

from nowcast_pipeline.evaluation.findings import Finding, render
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.findings import findings, target_findings
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.wording import Wording


@dataclass(frozen=True)
class Caution:
    """A finding in the report's language. `text` is what was seen, and commands stand between backticks."""

    check: str
    title: str
    text: str
    details: tuple[str, ...] = ()


def labels(outlook: Outlook) -> list[str]:
    """The basis, and whether the settings were tuned on data from after the cut-off."""
    tuned_before = outlook.origin.fit.settings.tuned_before
    return [outlook.basis, *(["tuned"] if tuned_before and outlook.origin.as_of < tuned_before else [])]


def failed_checks(study: Study, outlook: Outlook, words: Wording) -> list[Caution]:
    return _in_words(study, findings(study, outlook), words)


def banners(study: Study, outlook: Outlook, words: Wording, cautions: list[Caution]) -> list[Caution]:
    """What a reader must see before the headline figure."""
    held = _in_words(study, list(target_findings(study, outlook)), words)
    return [*(caution for caution in cautions if caution.check == "not_retracted"), *held]


def _in_words(study: Study, found: list[Finding], words: Wording) -> list[Caution]:
    said = [render(finding, study.catalogue, words.language, words) for finding in found]
    return [
        Caution(own.check, message.title, message.seen, (message.done, message.effect, message.advice))
        for own, message in zip(found, said, strict=True)
    ]
