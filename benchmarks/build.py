"""Times `smr build` on 4,096 spellings of a matrix product, against a compiler that only parses them."""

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
        source, automaton, code = (Path(folder, f"product.{suffix}") for suffix in ("pgl", "pfa", "c"))
        source.write_text(RULE)
        patterns = [rule.pattern.text for rule in expand.load(source).rules()]
        if len(set(patterns)) != VARIANTS:
            sys.exit(f"expected {VARIANTS} spellings, got {len(set(patterns))}")
        code.write_text("\n".join(text.replace("product", f"product{n}") for n, text in enumerate(patterns)))
        seconds = measure(Path(sys.executable).with_name("smr"), "build", source, "-o", automaton)
        peer_seconds = measure("cc", "-fsyntax-only", code)
        if (forms := len(decode(automaton)["entries"])) != 1:
            sys.exit(f"the spellings have {forms} normal forms instead of one")
    print(f"smr build         {seconds:6.2f} s  {seconds / VARIANTS * 1e3:.1f} ms a variant")
    print(f"cc -fsyntax-only  {peer_seconds:6.2f} s")
    print(f"ratio             {seconds / peer_seconds:6.0f}")


if __name__ == "__main__":
    main()
