"""Makes the variables that a pattern declares outside its function further parameters of the rule."""

import re
from dataclasses import dataclass

from clang.cindex import StorageClass, TypeKind

from pgc.pat import Code
from smr.c import types
from smr.c.syntax import Kind, Node


@dataclass(frozen=True)
class Globals:
    names: frozenset[str]
    declarators: tuple[str, ...]

    @staticmethod
    def used_by(function: Node) -> "Globals":
        named = (node.variable for node in function.descendants() if node.kind == Kind.DECL_REF_EXPR)
        outer = {
            each.spelling: each.type.get_canonical()
            for each in named
            if each
            and each.semantic_parent.kind == Kind.TRANSLATION_UNIT
            and not each.type.is_const_qualified()
            if each.location.file.name == function.cursor.location.file.name
            and each.storage_class != StorageClass.EXTERN
        }
        declarators = []
        for name, type_ in outer.items():
            row = type_.get_pointee()
            if row.kind == TypeKind.POINTER:
                # Row pointers in code are matched as a matrix.
                declarators += [f"long {name}_row", f"{types.pointee(row).spelling} (*{name})[{name}_row]"]
            else:
                declarators.append(f"__typeof__({type_.spelling}) {name}")
        return Globals(frozenset(outer), tuple(declarators))

    def passed_to(self, code: Code, function: Node) -> Code:
        """The same code, with parameters in the place of the variables."""
        text = bytearray(function.unit.text[: function.children[-1].start])
        # A replacement that is kept as text must not define them in the user's file.
        for each in function.cursor.semantic_parent.get_children():
            if each.kind == Kind.VAR_DECL and each.spelling in self.names:
                span = slice(each.extent.start.offset, each.extent.end.offset)
                if each.location.file.name == function.cursor.location.file.name:
                    text[span] = re.sub(rb"[!-~]", b" ", text[span])
        head = text.decode()
        closing = head.rindex(")")
        none = re.search(r"\((\s*(?:void\s*)?)$", head[:closing])
        start = none.start(1) if none else closing
        added = ", ".join([*[""] * (not none), *self.declarators]) + "\n" * head.count("\n", start, closing)
        growth = len(added) - (closing - start)
        return Code(
            head[:start] + added + code.text[closing:],
            lambda offset: code.origin(offset if offset < start else max(start, offset - growth)),
        )
