"""Times `smr build` on 4,096 spellings of a matrix product, against a compiler that only parses them.

In PGL most are skipped as respellings. In PAT each is lifted.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pgc import expand
from smr.rules.pfa import decode

# 4^3 loops x 2^3 indices x 2 products x 4 updates
VARIANTS = 4096
RULE = """
def upto(i, n): i < n; i++ | i < n; ++i | n > i; i++ | i < n; i += 1
def each(i, n): for (int i = 0; $upto(i, n))
def at(x, row, column, ld): x[row * ld + column] | x[column + ld * row]
def times(x, y): alpha * x * y | y * x * alpha
def add(to, value): to += value | to = to + value | to = value + to | { double t = value; to += t; }

decl product(int(m, n, k, lda, ldb, ldc), double(alpha, *a, *b, *c)) {
  $each(i, m)
    $each(j, n)
      $each(p, k)
        $add($at(c, i, j, ldc), $times($at(a, i, p, lda), $at(b, p, j, ldb)));
} if (alpha != 0 && lda >= k && ldb >= n && ldc >= n) = {
  #include <cblas.h>
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, alpha, a, lda, b, ldb, 1, c, ldc);
}
"""


def measure(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def main() -> None:
    with TemporaryDirectory() as folder:
        source, expanded, code = (Path(folder, f"product.{suffix}") for suffix in ("pgl", "pat", "c"))
        source.write_text(RULE)
        expanded.write_bytes(b"".join(expand.load(source).pat()))
        patterns = [rule.pattern.text for rule in expand.load(source).rules()]
        if len(set(patterns)) != VARIANTS:
            sys.exit(f"expected {VARIANTS} spellings, got {len(set(patterns))}")
        code.write_text("\n".join(text.replace("product", f"product{n}") for n, text in enumerate(patterns)))
        automata = {rules: Path(f"{rules}.pfa") for rules in (source, expanded)}
        smr = Path(sys.executable).with_name("smr")
        times = {
            f"smr build, {rules.suffix}": measure(smr, "build", rules, "-o", automaton)
            for rules, automaton in automata.items()
        }
        times["cc -fsyntax-only"] = peer_seconds = measure("cc", "-fsyntax-only", code)
        if automata[source].read_bytes() != automata[expanded].read_bytes():
            sys.exit("PGL and PAT give different automata")
        if (forms := len(decode(automata[source])["entries"])) != 1:
            sys.exit(f"the spellings have {forms} normal forms instead of one")
    for name, seconds in times.items():
        print(f"{name:18}{seconds:6.2f} s  ratio {seconds / peer_seconds:5.1f}")


if __name__ == "__main__":
    main()
