"""A scan as JSON, as docs/scan.md describes it."""

from dataclasses import asdict
from typing import Any

from pgc.source import SourceError
from smr.findings import Span
from smr.project.scanning import Report

VERSION = 1


def _span(span: Span) -> dict[str, Any]:
    return asdict(span.start) | {"end_line": span.end.line, "end_column": span.end.column}


def _messages(errors: list[SourceError]) -> list[dict[str, Any]]:
    return [asdict(each.location) | {"message": each.message} for each in errors]


def json_document(report: Report) -> dict[str, Any]:
    findings = [
        _span(each.span)
        | {"rules": each.rules, "calls": each.calls, "conditions": each.conditions}
        | {"fixable": each.fix is not None, "obstacle": each.obstacle}
        for each in report.findings
    ]
    misses = [
        asdict(each.loop)
        | {"rule": each.rule, "reason": each.reason, "hint": each.hint}
        | {"culprit": _span(each.culprit) if each.culprit else None}
        for each in report.misses
    ]
    return {
        "version": VERSION,
        "files": report.files,
        "findings": findings,
        "misses": misses,
        "errors": _messages(report.errors),
        "notes": _messages(report.notes),
    }
