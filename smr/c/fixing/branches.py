"""The branches of a file's `#if` directives."""

from dataclasses import dataclass

from smr.c.fixing.macros import spelled
from smr.c.written import Directive, WrittenFile

OPENING = ("if", "ifdef", "ifndef")
CONDITIONAL = (*OPENING, "elif", "elifdef", "elifndef", "else", "endif")


@dataclass(frozen=True)
class Branch:
    file: str
    heads: tuple[Directive, ...]
    """From the `#if` to the one that opens this branch."""
    tail: Directive

    @property
    def start(self) -> int:
        return self.heads[-1].end

    @property
    def end(self) -> int:
        return self.tail.start

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.end

    def condition(self, *, taken: bool) -> str:
        """For an `#if`, and fit to stand beside `&&`."""
        *others, own = self.heads
        if not others:
            return _test(own, taken)
        both = " && ".join(
            [*(_test(each, False) for each in others), *[_test(own, True)] * (own.name != "else")]
        )
        return both if taken else f"!({both})"


def _test(head: Directive, holds: bool) -> str:
    text = spelled(head.tokens[1:])
    if head.name.endswith("def"):
        return f"{'!' * (holds == head.name.endswith('ndef'))}defined({text})"
    return "!" * (not holds) + (text if len(head.tokens) == 2 else f"({text})")


def branches_of(file: WrittenFile) -> list[Branch]:
    """In the order of their starts. An include guard is none."""
    found: list[Branch] = []
    open_: list[list[Directive]] = []
    for directive in file.directives:
        if directive.name in OPENING:
            open_.append([directive])
        elif directive.name in CONDITIONAL and open_:
            found.append(Branch(file.name, tuple(open_[-1]), directive))
            open_[-1].append(directive)
            if directive.name == "endif":
                open_.pop()
    guard = include_guard(file)
    return sorted(
        (x for x in found if not (guard and x.holds(guard.start) and x.tail.name == "endif")),
        key=lambda x: x.start,
    )


def include_guard(file: WrittenFile) -> Directive | None:
    """Its `#define`."""
    directives = [each for each in file.directives if each.words != ["pragma", "once"]]
    if len(directives) < 3 or directives[1].name != "define":
        return None
    test, name = "".join(directives[0].words), "".join(directives[1].words[1:2])
    if test not in (f"ifndef{name}", f"if!defined({name})", f"if!defined{name}"):
        return None
    depth = 0
    for directive in directives[:-1]:
        if depth == 1 and directive.name.startswith(("el", "endif")):
            return None
        depth += (directive.name in OPENING) - (directive.name == "endif")
    inside = file.tokens_in(directives[1].start, directives[-1].start)
    return directives[1] if len(inside) == len(file.tokens) else None
