"""Times `pgc` on a million variants, against a program that only writes as many bytes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# 2 types x 2 types x 4^2 loops x 2^4 indices x 2^4 sums x 2^4 products x 4 stores
VARIANTS = 1_048_576
RULE = """
type index: int | long
type cell: float | double
def upto(i, n): i < n; i++ | i < n; ++i | n > i; i++ | n > i; ++i
def each(i, n): for ($index i = 1; $upto(i, n))
def at(row, column): (row) * w + column | column + (row) * w
def plus(a, b): a + b | b + a
def weighted(k, row, column): k * in[$at(row, column)] | in[$at(row, column)] * k
def store(value): out[y * w + x] = value | out[x + y * w] = value
  | (out + y * w)[x] = value | *(out + y * w + x) = value

decl blur($index(h, w), $cell(north, south, west, east, bias, *in, *out)) {
  $each(y, h - 1) {
    $each(x, w - 1) {
      $cell vertical = $plus($weighted(north, y - 1, x), $weighted(south, y + 1, x));
      $cell horizontal = $plus($weighted(west, y, x - 1), $weighted(east, y, x + 1));
      $store($plus(bias, ($plus(vertical, horizontal))));
    }
  }
}
"""
PEER = """
import sys
size, block = int(sys.argv[2]), b"x" * (1 << 19)
with open(sys.argv[1], "wb") as file:
    for start in range(0, size, len(block)):
        file.write(block[: size - start])
"""


def measure(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run of Python."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, (sys.executable, *arguments), os.environ), 0)
    if status:
        sys.exit("a measured command failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "blur.pgl"), Path(folder, "blur.pat")
        source.write_text(RULE)
        count = int(subprocess.check_output([sys.executable, "-m", "pgc", "--count", source]))
        if count != VARIANTS:
            sys.exit(f"expected {VARIANTS} variants, counted {count}")
        seconds, peak = measure("-m", "pgc", source, "-o", output)
        size = output.stat().st_size
        output.unlink()
        peer_seconds, peer_peak = measure("-c", PEER, output, str(size))
    print(f"{count:,} variants, {size / 1e6:,.0f} MB of PAT")
    print(f"pgc           {seconds:6.2f} s  {peak:4.0f} MB peak")
    print(f"only writing  {peer_seconds:6.2f} s  {peer_peak:4.0f} MB peak")
    print(f"ratio         {seconds / peer_seconds:6.2f}")


if __name__ == "__main__":
    main()
