"""Counts the verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from nests.idioms import IDIOMS
from nests.nest import Nest
from nests.trial import Verdict

Results = list[tuple[Nest, Verdict]]


def is_found(nest: Nest, verdict: Verdict) -> bool:
    """Whether the idiom's own routine ran, and not only a smaller one."""
    return bool(verdict.routines & set(IDIOMS[nest.idiom][1].split()))


def true_idioms(results: Results) -> Results:
    return [(nest, verdict) for nest, verdict in results if not nest.mutation]


def recall(results: Results) -> float:
    idioms = true_idioms(results)
    return sum(is_found(*each) for each in idioms) / max(1, len(idioms))


def _row(label: str, results: Results) -> str:
    found = sum(is_found(*each) for each in results)
    smaller = sum(bool(verdict.routines) for _, verdict in results) - found
    return f"{label:20} {len(results):6} {found:6} {recall(results):5.0%} {smaller:8}"


def _table(title: str, results: Results, labels: Callable[[Nest], Iterable[str]]) -> list[str]:
    groups: dict[str, Results] = defaultdict(list)
    for nest, verdict in results:
        for label in labels(nest):
            groups[label].append((nest, verdict))
    heading = f"{title:20} {'nests':>6} {'found':>6} {'':5} {'smaller':>8}"
    return [heading, *(_row(f"  {label}", groups[label]) for label in sorted(groups)), ""]


def summary(results: Results) -> str:
    idioms = true_idioms(results)
    verdicts = [verdict for _, verdict in results]
    rewritten = sum(bool(verdict.routines) for nest, verdict in results if nest.mutation)
    found = sum(is_found(*each) for each in idioms)
    lines = [
        *_table("idiom", idioms, lambda nest: [nest.idiom]),
        *_table("disguise", idioms, lambda nest: nest.disguises or ["none"]),
        *_table("language and type", idioms, lambda nest: [nest.language, nest.element]),
        f"programs run       {len(results)}, on {sum(each.runs for each in verdicts)} inputs;"
        f" {sum(each.overflows for each in verdicts)} inputs overflowed and were not judged",
        f"near misses        {len(results) - len(idioms)}, of which {rewritten} called BLAS",
        f"true idioms found  {found} of {len(idioms)} ({recall(results):.1%});"
        f" {sum(bool(verdict.routines) for _, verdict in idioms) - found} more called a smaller routine",
        f"wrong results      {sum(bool(each.failure) for each in verdicts)}",
    ]
    return "\n".join(lines)
