"""Compiles rule files into the contents of a .pfa file."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import chain, islice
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
from smr.rules.spelling import Spelling

MAX_VARIANTS = 200_000
TRIES_AHEAD = 10_000
CHARACTERS_AHEAD = 20_000_000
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


@dataclass(frozen=True)
class _RuleFile:
    variants: int
    rules: Iterator[Rule | None]
    """None stands for variants that only respell an earlier one."""
    to_lift: int
    """At most."""
    definitions: frozenset[str] = frozenset()


def _read(path: Path, language: str, interactive: bool) -> _RuleFile:
    if path.suffix.lower() == ".pgl":
        program = expand.load(path, language)
        for warning in program.warnings if interactive else []:
            report(warning, "warning")
        if language == "c":
            return _without_respellings(program)
        return _RuleFile(program.count(), program.rules(), program.count())
    if path.suffix.lower() == ".pat":
        rules = list(read_pat(path))
        return _RuleFile(len(rules), iter(rules), len(rules))
    raise FileError(Location(str(path), 1, 1), "expected a .pgl or .pat file")


def _without_respellings(program: expand.Program) -> _RuleFile:
    """If a few tries get through the file, it counts for only the variants that are left."""
    sifted = program.sifted_rules(Spelling())
    tries = min(TRIES_AHEAD, CHARACTERS_AHEAD // (program.longest_pattern() + 1))
    tried = list(islice(sifted, tries))
    if len(tried) == tries:
        return _RuleFile(program.count(), chain(tried, sifted), program.count(), program.names)
    left = list(filter(None, tried))
    return _RuleFile(program.count(), iter(left), len(left), program.names)


def build(paths: Sequence[Path], *, language: str = "c", interactive: bool = False) -> Build:
    """`language` is for PGL. If `interactive`, prints warnings, and on a terminal shows progress."""
    to_lift, files = 0, []
    for path in paths:
        files.append(_read(path, language, interactive))
        to_lift += files[-1].to_lift
        if to_lift > MAX_VARIANTS:
            message = f"more than {MAX_VARIANTS:,} variants; leave out those that differ only in spelling"
            raise FileError(Location(str(path), 1, 1), message)
    builder = _Builder()
    hidden = not (interactive and sys.stderr.isatty())
    with (
        tqdm(total=to_lift, unit=" variants", disable=hidden, leave=False) as bar,
        _noticing_missing_dollars({name for file in files for name in file.definitions}),
    ):
        rules = _distinct(chain.from_iterable(file.rules for file in files), bar.update)
        for rule in lift_all(rules, parallel=to_lift > PARALLEL_FROM):
            builder.add(rule)
            bar.update()
    entries = list(builder.entries.values())
    return Build(sum(file.variants for file in files), entries, document(entries))


@contextmanager
def _noticing_missing_dollars(definitions: set[str]) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        unknown = re.match(r".* undeclared (?:function|identifier) '(\w+)'", error.message)
        if not unknown or unknown[1] not in definitions:
            raise
        raise SourceError(error.location, f"{unknown[0]}; did you mean '${unknown[1]}'?") from None


def _distinct(rules: Iterator[Rule | None], skipped: Callable[[], object]) -> Iterator[Rule]:
    """Of variants that differ only in their replacements, the first would be kept anyway."""
    seen = set()
    for rule in rules:
        key = rule and (rule.location, rule.pattern.text, rule.condition and rule.condition.text)
        if rule is None or key in seen:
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
