"""Decides which values of a plan need a variable, and which can be spelled where they are used."""

from collections.abc import Collection

from mlir import ir

from smr.mlir.plugin import is_statement
from smr.printing.integers import op_of

_VIEWS = ("memref.cast", "memref.reinterpret_cast", "memref.extract_strided_metadata")
_NAMING_OPERANDS_ONCE = ("arith.addf", "arith.subf", "arith.mulf", "arith.extf", "arith.truncf")


def _acts(op: ir.Operation) -> bool:
    return op.name != "smr.require" and is_statement(op)


def _is_private(access: ir.Operation, private: Collection[ir.Value]) -> bool:
    position = {"memref.load": 0, "memref.store": 1}.get(access.name)
    if position is None:
        return False
    base = access.operands[position]
    while (view := op_of(base)) and view.name in _VIEWS:
        base = view.operands[0]
    return base in private


def is_only_accessed(memory: ir.Value) -> bool:
    """Whether its address goes nowhere."""
    users = [use.owner.operation for use in memory.uses]
    return not any(each.name in ("smr.address", "func.call", "scf.yield") for each in users) and all(
        is_only_accessed(each.results[0]) for each in users if each.name in _VIEWS
    )


def _is_unconditional(op: ir.Operation) -> bool:
    """A match whose tests have all moved to the guard around it."""
    is_match = op.name == "smr.guarded" and not op.results
    return is_match and not any(each.name == "smr.require" for each in op.regions[0].blocks[0].operations)


def flattened(ops: list[ir.Operation]) -> list[ir.Operation]:
    """With the work of each such match in its place."""
    result = []
    for op in ops:
        inner = op.regions[0].blocks[0].operations if _is_unconditional(op) else None
        result += [op] if inner is None else flattened([each.operation for each in inner][:-1])
    return result


def _is_never_run(op: ir.Operation) -> bool:
    while (parent := op.parent) is not None:
        if _is_unconditional(parent) and op.block != parent.regions[0].blocks[0]:
            return True
        op = parent
    return False


def must_be_saved(read: ir.Operation, following: list[ir.Operation], private: Collection[ir.Value]) -> bool:
    """Whether memory may change between a read and a use of it."""
    statements = [op for op in following[:-1] if _acts(op)] + following[-1:]
    passed = 0
    # No call reaches a private variable.
    while _is_private(read, private) and statements[passed].name == "func.call":
        passed += 1
    pending, seen = [read], set()
    while pending:
        for use in (use for result in pending.pop().results for use in result.uses):
            user = use.owner.operation
            if user.name == "scf.yield" and not is_statement(user.parent):
                user = user.parent
            if user in seen or (user.name == "smr.require" and user in following):
                continue
            seen.add(user)
            if is_statement(user) or not user.results:
                is_late = user not in statements[: passed + 1] or user.name == "scf.for"
                if is_late and not _is_never_run(user):
                    return True
            else:
                pending.append(user)
    return False


def is_used_at_once(call: ir.Operation, following: list[ir.Operation], private: Collection[ir.Value]) -> bool:
    """Whether a call can stand in the next statement, as in `sum = sum + dot(...)`."""
    position, store = next(((n, op) for n, op in enumerate(following) if _acts(op)), (0, call))
    between = following[:position]
    if not _is_private(store, private) or not all(
        op.name.startswith("arith.") or op.name in _VIEWS or _is_private(op, private) for op in between
    ):
        return False
    user = call
    while user != store:
        uses = [use.owner.operation for result in user.results for use in result.uses]
        if len(uses) != 1 or (user := uses[0]) not in (*between, store):
            return False
        if user != store and user.name not in _NAMING_OPERANDS_ONCE:
            return False
    return True
