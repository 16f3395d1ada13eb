"""Tests one variant of a rule, and shrinks the input on which it fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mlir import ir

from pgc.source import SourceError
from smr.rules.build import Entry
from smr.rules.lifted import LiftedRule
from smr.rules.lifting import rule_context
from smr.verify.analysis import read_shape, thresholds
from smr.verify.compilation import Compiled, NeverApplies
from smr.verify.generation import openers, simpler, variations
from smr.verify.inputs import Input, describe
from smr.verify.isolation import Findings, first_fault
from smr.verify.memory import prepare
from smr.verify.shape import Unrunnable
from smr.verify.trial import Trial

_CHEAP_ITERATIONS = 1 << 18
"""Up to here an input is tried even if it is far larger than the guard needs."""


@dataclass(frozen=True)
class Variant:
    rule: LiftedRule
    entry: Entry
    action: dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    replaced: int = 0
    """On how many inputs the replacement ran."""
    problem: str | None = None
    """Continues a sentence that starts with the rule's name."""


def verify(variant: Variant) -> Verdict:
    try:
        return _verify(variant)
    except NeverApplies as error:
        return Verdict(problem=f"never runs its replacement: {error}")
    except (Unrunnable, RuntimeError) as error:
        reason = str(error)
    except SourceError as error:
        reason = error.message
    except ir.MLIRError as error:
        reason = next((each.message for each in error.error_diagnostics), error.message)
    return Verdict(problem=f"could not be run: {reason}")


def _verify(variant: Variant) -> Verdict:
    if variant.rule.source:
        raise Unrunnable("its replacement is kept as text, and only one that is stored as MLIR can be")
    action = ir.Module.parse(variant.action["mlir"], rule_context())
    notes = ir.SymbolTable(action.operation)["smr.condition"].attributes.get("arg_attrs", [])
    unsigned = [position for position, note in enumerate(notes) if "smr.unsigned" in note]
    shape = read_shape(
        ir.Module.parse(variant.entry.pattern, rule_context()), variant.rule.parameters, unsigned
    )
    prepare(shape)
    trial = Trial(shape, Compiled(variant.entry, variant.action, shape.results))
    findings = first_fault(trial, partial(_plan, trial, thresholds(action.operation)))
    if findings.fault:
        return Verdict(findings.replaced, _smallest(trial, findings))
    if not findings.replaced:
        return Verdict(
            problem="never runs its replacement: its guard was false on every input that was tried"
        )
    return Verdict(findings.replaced)


def _plan(trial: Trial, constants: Sequence[float], has_replaced: Callable[[], bool]) -> Iterator[Input]:
    for base in openers(trial.shape, constants):
        yield base
        if has_replaced() and (start := trial.geometry(base)):
            limit = max(_CHEAP_ITERATIONS, 4 * start.iterations)
            for input_ in variations(trial.shape, base, constants):
                if (geometry := trial.geometry(input_)) and geometry.iterations <= limit:
                    yield input_
            return


def _smallest(trial: Trial, findings: Findings) -> str:
    def step(input_: Input) -> Findings:
        return first_fault(trial, lambda _: simpler(trial.shape, input_))

    while findings.last and not findings.timed_out and (smaller := step(findings.last)).fault:
        findings = smaller
    geometry = findings.last and trial.geometry(findings.last)
    assert findings.last and geometry
    return f"fails on {describe(trial.shape, findings.last, geometry)}: {findings.fault}"
