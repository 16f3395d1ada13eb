"""A scan as SARIF 2.1.0, with the edits of `smr fix`."""

import os
from base64 import b64encode
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pgc.source import Location, SourceError, advance
from smr.findings import Edit, Finding, Miss, Span
from smr.project.editing import edits_of
from smr.project.scanning import Report
from smr.reports.text import headline, miss_headline

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "%SRCROOT%"
_MISS = "no-match"
Json = dict[str, Any]


def _message(text: str) -> Json:
    """Brackets could read as a link. Bytes that are not UTF-8 have no place in SARIF."""
    text = os.fsencode(text).decode(errors="replace")
    return {"text": text.replace("](", "] (")}


def _artifact(file: str) -> Json:
    if Path(file).is_absolute():
        return {"uri": Path(file).as_uri()}
    return {"uri": quote(os.fsencode(file)), "uriBaseId": _ROOT}


def _region(start: Location, end: Location | None) -> Json:
    region = {"startLine": max(start.line, 1), "startColumn": max(start.column, 1)}
    return region | ({"endLine": end.line, "endColumn": end.column} if end else {})


def _location(place: Location | Span) -> Json:
    start, end = (place.start, place.end) if isinstance(place, Span) else (place, None)
    return {"physicalLocation": {"artifactLocation": _artifact(start.file), "region": _region(start, end)}}


def _replacement(edit: Edit, text: bytes) -> Json:
    """In bytes, and for the viewers that know only text also in that, if the file is UTF-8."""
    region = {"byteOffset": edit.start, "byteLength": edit.end - edit.start}
    try:
        text.decode()
        start, end = (
            advance(Location("", 1, 1), text[:at].decode("utf-8-sig")) for at in (edit.start, edit.end)
        )
        return {
            "deletedRegion": _region(start, end) | region,
            "insertedContent": {"text": edit.text.decode()},
        }
    except UnicodeDecodeError:
        return {"deletedRegion": region, "insertedContent": {"binary": b64encode(edit.text).decode()}}


def _fix(finding: Finding, text: bytes) -> Json:
    """It is whole by itself, so it brings the declarations that it needs."""
    replacements = []
    # The order of insertions at one place would be lost.
    for (start, end), edits in groupby(edits_of([finding]), lambda edit: (edit.start, edit.end)):
        replacements.append(_replacement(Edit(start, end, b"".join(each.text for each in edits)), text))
    change = {"artifactLocation": _artifact(finding.span.start.file), "replacements": replacements}
    return {"description": _message("Call the replacement where that is safe"), "artifactChanges": [change]}


def _result(finding: Finding, report: Report) -> Json:
    lines = [f"This code {headline(finding)}.", *(f"Call: {call}" for call in finding.calls)]
    lines += [f"If: {' and '.join(finding.conditions)}"] if finding.conditions else []
    lines += [f"There is no fix, because {finding.obstacle}."] if finding.obstacle else []
    result = {
        "ruleId": finding.rules[0],
        "level": "warning",
        "message": _message("\n".join(lines)),
        "locations": [_location(finding.span)],
    }
    return result | (
        {"fixes": [_fix(finding, report.changes[finding.span.start.file][0])]} if finding.fix else {}
    )


def _miss(miss: Miss) -> Json:
    return {
        "ruleId": _MISS,
        "kind": "informational",
        "level": "none",
        "message": _message("\n".join(filter(None, [miss_headline(miss), miss.hint]))),
        "locations": [_location(miss.loop)],
        "relatedLocations": [_location(miss.culprit)] if miss.culprit else [],
    }


def _notification(error: SourceError, level: str) -> Json:
    return {"level": level, "message": _message(error.message), "locations": [_location(error.location)]}


def sarif_document(report: Report) -> Json:
    results = [_result(each, report) for each in report.findings] + list(map(_miss, report.misses))
    descriptions = {each.rules[0]: f"Code that rule '{each.rules[0]}' matches" for each in report.findings}
    descriptions |= {_MISS: "A loop that no rule matches"} if report.misses else {}
    rules = [{"id": name, "shortDescription": _message(text)} for name, text in sorted(descriptions.items())]
    notifications = [_notification(each, "error") for each in report.errors]
    notifications += [_notification(each, "note") for each in report.notes]
    run = {
        "tool": {"driver": {"name": "smr", "version": version("smr-mlir"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().rstrip("/") + "/"}},
        "invocations": [
            {"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}
        ],
        "results": results,
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}
