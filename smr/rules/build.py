"""Compiles rule files into the contents of a .pfa file."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from mlir import ir
from tqdm import tqdm

from pgc import expand
from pgc.pat import Rule, read_pat
from pgc.source import FileError, Location, SourceError, report
from smr.mlir.plugin import describe_pattern, located_errors
from smr.rules.lifted import LiftedRule
from smr.rules.lifting import lift_all, rule_context
from smr.rules.pfa import Trie

MAX_VARIANTS = 200_000
PARALLEL_FROM = 100


@dataclass
class Entry:
    """One normal form, and what the rules that have it want done."""

    first: LiftedRule
    description: dict[str, Any]
    pattern: str
    statements: int = 0
    actions: dict[tuple[str, str, bool], dict[str, Any]] = field(default_factory=dict)
    rules: dict[tuple[str, str, bool], LiftedRule] = field(default_factory=dict)
    """Where each action comes from."""


@dataclass(frozen=True)
class Build:
    variants: int
    entries: list[Entry]
    document: dict[str, Any]


def _read(path: Path, language: str, interactive: bool) -> tuple[int, Iterator[Rule]]:
    if path.suffix.lower() == ".pgl":
        program = expand.load(path, language)
        for warning in program.warnings if interactive else []:
            report(warning, "warning")
        return program.count(), program.rules()
    if path.suffix.lower() == ".pat":
        rules = list(read_pat(path))
        return len(rules), iter(rules)
    raise FileError(Location(str(path), 1, 1), "expected a .pgl or .pat file")


def build(paths: Sequence[Path], *, language: str = "c", interactive: bool = False) -> Build:
    """`language` is for PGL. If `interactive`, prints warnings, and on a terminal shows progress."""
    total, sources = 0, []
    for path in paths:
        count, rules = _read(path, language, interactive)
        total += count
        sources.append(rules)
        if total > MAX_VARIANTS:
            message = f"more than {MAX_VARIANTS:,} variants; leave out those that differ only in spelling"
            raise FileError(Location(str(path), 1, 1), message)
    builder = _Builder()
    hidden = not (interactive and sys.stderr.isatty())
    with tqdm(total=total, unit=" variants", disable=hidden, leave=False) as bar:
        for rule in lift_all(_distinct(chain(*sources), bar.update), parallel=total > PARALLEL_FROM):
            builder.add(rule)
            bar.update()
    entries = list(builder.entries.values())
    return Build(total, entries, document(entries))


def _distinct(rules: Iterator[Rule], skipped: Callable[[], object]) -> Iterator[Rule]:
    """Of variants that differ only in their replacements, the first would be kept anyway."""
    seen = set()
    for rule in rules:
        key = rule.location, rule.pattern.text, rule.condition and rule.condition.text
        if key in seen:
            skipped()
        else:
            seen.add(key)
            yield rule


class _Builder:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, int], Entry] = {}
        self._describe = lru_cache(maxsize=4096)(self._describe_pattern)

    def add(self, lifted: LiftedRule) -> None:
        with located_errors(lifted.location):
            description, pattern = self._describe(lifted.pattern)
        if "obstacle" in description:
            raise SourceError(lifted.location, f"this pattern cannot be matched: {description['obstacle']}")
        entry = self.entries.setdefault(
            (description["form"], description["parameters"]), Entry(lifted, description, pattern)
        )
        # Code is not searched for runs of statements on behalf of a rule that is written as one.
        pieces = description["statements"] if lifted.statements > 1 else 1
        entry.statements = max(entry.statements, pieces, lifted.statements)
        key = lifted.name, "".join(lifted.condition.split()), lifted.action is None
        if key not in entry.actions:
            mlir = lifted.action and self._checked_action(lifted, lifted.action, description["bound"])
            entry.rules[key] = lifted
            entry.actions[key] = {
                "rule": lifted.name,
                "mlir": mlir,
                "source": lifted.source and asdict(lifted.source),
            }

    def _describe_pattern(self, text: str) -> tuple[dict[str, Any], str]:
        module = ir.Module.parse(text, rule_context())
        return describe_pattern(ir.SymbolTable(module.operation)["smr.pattern"].operation), str(module)

    def _checked_action(self, rule: LiftedRule, text: str, bound: list[int]) -> str:
        with located_errors(rule.location):
            module = ir.Module.parse(text, rule_context())
        symbols = ir.SymbolTable(module.operation)
        for part in ("condition", "replacement"):
            for argument in symbols[f"smr.{part}"].regions[0].blocks[0].arguments:
                if argument.arg_number not in bound and list(argument.uses):
                    name = rule.parameters[argument.arg_number]
                    raise SourceError(
                        rule.location,
                        f"the {part} uses '{name}', but the pattern does not, so it has no value",
                    )
        return str(module)


def path_strings(node: dict[str, Any]) -> Iterator[list[str]]:
    """From the root of a DDG to each leaf: labels, with edges between. They stop short of parameters."""
    children = [child for child in node["children"] if child["label"]]
    if not children:
        yield [node["label"]]
    for child in children:
        yield from ([node["label"], child["edge"], *rest] for rest in path_strings(child))


def document(entries: list[Entry]) -> dict[str, Any]:
    control, data = Trie(), Trie()
    stored = [
        {
            "control": control.add(entry.description["control"]),
            "paths": sorted({data.add(string) for string in path_strings(entry.description["tree"])}),
            "statements": entry.statements,
            "pattern": entry.pattern,
            "actions": list(entry.actions.values()),
        }
        for entry in entries
    ]
    return {"control": list(control.edges), "data": list(data.edges), "entries": stored}
