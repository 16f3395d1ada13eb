"""Times the smr-rewrite pass as the input and the number of rules grow.

Every rule is the same two loops around one store, so the control automaton cannot tell them apart.
They differ in the four operations that compute the stored value.
"""

import math
import random
import re
import sys
import time
from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from mlir import ir

from smr.mlir.plugin import new_context, run_pass
from smr.rules.build import build
from smr.rules.pfa import encode

FEW, MANY = 10, 1000
SMALL, LARGE = 1000, 10_000
ROUNDS = 3
OPERATIONS = ("subf", "divf", "remf", "maximumf", "minimumf", "maxnumf")
CHAINS = random.Random(0).sample(list(product(OPERATIONS, repeat=4)), len(OPERATIONS) ** 4)
MATRIX = "memref<?x?xf64>"
TYPES = f"index, index, {MATRIX}, {MATRIX}, {MATRIX}"
PARAMETERS = f"%m: index, %n: index, %a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}"


def nest(number: int) -> str:
    steps = (f"%v{n + 1} = arith.{name} %v{n}, %b_ij : f64" for n, name in enumerate(CHAINS[number]))
    return f"""
      scf.for %i = %zero to %m step %one {{
        scf.for %j = %zero to %n step %one {{
          %v0 = memref.load %a[%i, %j] : {MATRIX}
          %b_ij = memref.load %b[%i, %j] : {MATRIX}
          {" ".join(steps)}
          memref.store %v4, %c[%i, %j] : {MATRIX}
        }}
      }}"""


def function(name: str, nests: list[int]) -> str:
    return f"""func.func @{name}({PARAMETERS}) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      {"".join(map(nest, nests))}
      return
    }}\n"""


def rule(number: int) -> str:
    return f"""mlir {{ {function(f"rule{number}", [number])} }} = {{
      func.func private @kernel{number}({TYPES})
      func.func @rule{number}({PARAMETERS}) {{
        func.call @kernel{number}(%m, %n, %a, %b, %c) : ({TYPES}) -> ()
        return
      }}
    }}\n"""


def automaton(folder: Path, rules: int) -> Path:
    source, pfa = folder / f"{rules}.pat", folder / f"{rules}.pfa"
    source.write_text("".join(map(rule, range(rules))))
    built = build([source])
    if len(built.entries) != rules or len({each["control"] for each in built.document["entries"]}) != 1:
        sys.exit("the rules must have distinct normal forms and one control structure")
    pfa.write_bytes(encode(built.document))
    return pfa


def choose(count: int) -> list[int]:
    """Half match a rule of both automata and half match none, so both have the same work to do."""
    return [n // 2 % FEW if n % 2 else MANY + n // 2 % (len(CHAINS) - MANY) for n in range(count)]


def measure(module: ir.Operation, pfa: Path) -> float:
    start = time.perf_counter()
    run_pass("smr-rewrite", module, pfa)
    return time.perf_counter() - start


def check(module: ir.Operation, nests: list[int]) -> None:
    calls = Counter(map(int, re.findall(r"call @kernel(\d+)", module.get_asm(assume_verified=True))))
    if calls != Counter(number for number in nests if number < FEW):
        sys.exit("the pass did not replace exactly the nests that match")


def compare(shape: str, text: str, nests: list[int], automata: list[Path]) -> list[float]:
    """Prints and returns the best time of each automaton."""
    original = ir.Module.parse(text, new_context())
    best = [math.inf] * len(automata)
    for number, (position, pfa) in product(range(ROUNDS), enumerate(automata)):
        module = original.operation.clone(ip=False)
        best[position] = min(best[position], measure(module, pfa))
        if number == 0:
            check(module, nests)
    few, many = best
    print(f"{shape:18} {len(nests):6,} {few * 1e3:9.1f} ms {many * 1e3:9.1f} ms {many / few:6.2f}")
    return best


def many_functions(nests: list[int]) -> str:
    return "".join(function(f"f{position}", [number]) for position, number in enumerate(nests))


def one_function(nests: list[int]) -> str:
    return function("f", nests)


def main() -> None:
    with TemporaryDirectory() as folder:
        automata = [automaton(Path(folder), rules) for rules in (FEW, MANY)]
        print(f"{'input':18} {'nests':>6} {FEW:6,} rules {MANY:6,} rules {'ratio':>6}")
        compare("empty", "", [], automata)
        for shape, write in ("a function a nest", many_functions), ("one function", one_function):
            small, large = (
                compare(shape, write(nests), nests, automata) for nests in (choose(SMALL), choose(LARGE))
            )
            print(
                f"{'  growth':18} {LARGE // SMALL:6} {large[0] / small[0]:9.1f} {large[1] / small[1]:12.1f}"
            )


if __name__ == "__main__":
    main()
