"""Rewrites an MLIR module: offers normal forms where they help, then runs the plugin's pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from smr.ir.nodes import Unsupported
from smr.mlir.plugin import is_statement, run_pass
from smr.mlir.reader import INDEX_ARITHMETIC, LOOPS, Reader, is_inside, operations
from smr.mlir.writer import guarded_function, module_text
from smr.normalise import normal_forms
from smr.rules.pfa import Automaton
from smr.search import Nest, search
from smr.sites import Site

_MOVABLE = {"arith.constant", *INDEX_ARITHMETIC}
_HOST_DIALECTS = ("builtin", "func", "scf", "affine")


@dataclass(frozen=True)
class _Statement:
    op: ir.Operation
    followers: list[ir.Operation]
    """The ops between this statement and the next."""


def rewrite(module: ir.Operation, automaton: Automaton) -> None:
    for winner in search(_blocks(module), lambda run: _Nest(run).lift(), automaton, module.context):
        # Without a loop there is nothing to normalise, and the plugin finds the match by itself.
        if any(match.depth for match in winner.matches):
            _Nest([site.source for site in winner.sites]).offer(winner.choice)
    run_pass("smr-rewrite", module, automaton.path)


def _blocks(op: ir.Operation) -> list[list[Site[_Statement]]]:
    regions = op.regions if op.name.split(".")[0] in _HOST_DIALECTS else []
    return [_sites(block) for region in regions for block in region.blocks]


def _sites(block: ir.Block) -> list[Site[_Statement]]:
    sites = []
    for op in operations(block):
        if is_statement(op):
            sites.append(Site(_Statement(op, []), op.name in LOOPS, _blocks(op)))
        elif sites:
            sites[-1].source.followers.append(op)
    return sites


class _Nest:
    """The ops from the first of some statements to the last."""

    def __init__(self, run: Sequence[_Statement]) -> None:
        self._ops: list[ir.Operation] = []
        self._bystanders: list[ir.Operation] = []
        """Those that depend on no statement, and can go first. Affine ops need their bounds there."""
        for statement in run:
            self._ops.append(statement.op)
            for op in statement.followers if statement is not run[-1] else []:
                inner = any(isinstance(each, ir.OpResult) and each.owner in self._ops for each in op.operands)
                if op.name in _MOVABLE and not inner:
                    self._bystanders.append(op)
                elif any(str(result.type) == "index" for result in op.results):
                    raise Unsupported("an index is computed between its statements")
                else:
                    self._ops.append(op)
        roots = set(self._ops)
        self._escapes = {
            result: uses
            for op in self._ops
            for result in op.results
            if (uses := [use for use in result.uses if not is_inside(use.owner.operation, roots)])
        }
        self._reader = Reader()

    def lift(self) -> Nest:
        block, results = self._reader.read(self._ops, list(self._escapes))
        procedure = self._ops[0]
        while procedure.parent and "sym_name" not in procedure.attributes:
            procedure = procedure.parent
        owner = procedure.attributes["sym_name"].value if "sym_name" in procedure.attributes else ""
        return Nest(block, owner, results)

    def offer(self, choice: int) -> None:
        """Puts one of the normal forms in the module, with these ops as its fallback."""
        nest = self.lift()
        function = guarded_function("smr.offer", normal_forms(nest.block)[choice], nest.results)
        scratch = ir.Module.parse(module_text([function]), self._ops[0].context)
        body = scratch.body.operations[0].regions[0].blocks[0]
        values = {variable: value for value, variable in self._reader.inputs.items()}
        for argument, variable in zip(body.arguments, function.arguments, strict=True):
            argument.replace_all_uses_with(values[variable])
        guarded = body.operations[0].operation
        for op in (*self._bystanders, guarded):
            op.move_before(self._ops[0])
        *placeholders, terminator = operations(guarded.regions[1].blocks[0])
        for position, (result, uses) in enumerate(self._escapes.items()):
            for owner, number in [(use.owner, use.operand_number) for use in uses]:
                owner.operands[number] = guarded.results[position]
            terminator.operands[position] = result
        for op in placeholders:
            op.erase()
        for op in self._ops:
            op.move_before(terminator)
