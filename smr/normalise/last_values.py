"""Frees a nest of a scalar that is only needed afterwards, by computing its last value once more.

    for (i ...) {                          for (i ...) { t = 0; for (j ...) t += a[i][j]; y[i] = t; }
      s = 0;                         ->    s = 0;
      for (j ...) s += a[i][j];            for (j ...) s += a[n - 1][j];
      y[i] = s;
    }

That is legal if the nest writes nothing that the scalar is computed from.
"""

from collections.abc import Hashable

from smr.ir.nodes import Block, Loop, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, reads, recounted, statements, substituted, writes
from smr.normalise.assumptions import Facts, varies
from smr.normalise.integers import MAX_COUNT
from smr.normalise.pieces import in_all_blocks
from smr.normalise.scalars import restarts


def recompute_last_value(nest: Block, facts: Facts) -> Block | None:
    """For the first scalar that allows it."""
    written = writes(nest)
    for variable in dict.fromkeys(each for each in written if isinstance(each, Variable) and each.live_after):
        block, last = nest, dict[Hashable, Polynomial]()
        while (
            len(users := _users(block, variable)) == 1
            and isinstance(loop := users[0], Loop)
            and not loop.tiles
        ):
            last[loop.counter], block = loop.extent.substitute(last) - 1, loop.body
        if not last or not restarts(users[0], variable):
            continue
        slice_ = _writers(block, variable)
        sources = [place for place in reads(slice_) if place is not variable]
        loops = [each for each in statements(slice_) if isinstance(each, Loop)]
        if set(map(base_of, sources)) & set(map(base_of, written)) or any(loop.tiles for loop in loops):
            continue
        if reads(block).count(variable) == reads(slice_).count(variable):
            continue
        slice_ = recounted(slice_, last)
        loops = [each for each in statements(slice_) if isinstance(each, Loop)]
        if any((loop.extent.constant or 0) < 0 for loop in loops):
            continue
        for iteration in last.values():
            facts.assume_within(iteration, 0, MAX_COUNT)
        facts.keep_apart(written, sources)
        for loop in loops:
            facts.enter_loop(loop.counter, loop.extent)
            # Later steps take a loop with a fixed extent to run.
            if not varies(loop.extent) and loop.extent.constant != 0:
                facts.assume_positive(loop.extent)
        private = Variable(variable.name, variable.type, unsigned=variable.unsigned, local=True)
        return substituted(nest, variable, private) + slice_
    return None


def _writers(block: Block, variable: Variable) -> Block:
    return in_all_blocks(block, lambda inner: tuple(each for each in inner if variable in writes((each,))))


def _users(block: Block, variable: Variable) -> Block:
    return tuple(each for each in block if variable in reads(each) + writes((each,)))
