"""Times the kernels in kernels.c as smr-cc rewrites them, against gcc, and clang with Polly."""

import argparse
import re
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pygal
from racing import NATIVE, REWRITTEN, Contender, N, call, compile_all, race, use_one_thread

SOURCE = Path(__file__).with_suffix(".c")
CHART = Path(__file__).parent.parent / "docs" / "speedup.svg"
KERNELS = re.findall(r"^void (\w+)\(", SOURCE.read_text(), re.MULTILINE)
MEAN = "geometric mean"
# For each peer, how many times as long as the rewritten code it takes on each kernel.
Ratios = dict[str, dict[str, float]]


def measure(kernels: list[str], rounds: int) -> Ratios:
    with TemporaryDirectory() as folder:
        libraries = compile_all(Path(folder), SOURCE)
    a, b, initial = np.random.default_rng(0).uniform(-1, 1, (3, N, N))
    # A heavy diagonal keeps the solve well conditioned.
    a += 64 * np.identity(N)
    ratios: Ratios = {name: {} for name in libraries if name != REWRITTEN}
    print(f"{'':18} {REWRITTEN:>11}", *(f"{name:>20}" for name in ratios))
    for kernel in kernels:
        rewritten, *peers = [Contender(name, kernel, library, rounds) for name, library in libraries.items()]
        call(peers[0], a, b, expected := initial.copy())
        race([rewritten, *peers], a, b, initial, expected)
        for peer in peers:
            ratios[peer.compiler][kernel] = peer.best / rewritten.best
        cells = (f"{peer.best * 1e3:8.1f} ms {peer.best / rewritten.best:6.2f} x" for peer in peers)
        print(f"{kernel:18} {rewritten.best * 1e3:8.1f} ms", *cells, flush=True)
    for each in ratios.values():
        each[MEAN] = geometric_mean(each.values())
    print(f"{MEAN:30}", *(f"{each[MEAN]:18.2f} x" for each in ratios.values()))
    return ratios


def draw(ratios: Ratios) -> str:
    style = pygal.style.Style(
        background="white",
        plot_background="white",
        colors=("#9ecae1", "#fdbe85"),
        opacity=1,
        guide_stroke_color="#dddddd",
        major_guide_stroke_color="#dddddd",
        font_family="sans-serif",
        title_font_size=14,
        label_font_size=12,
        legend_font_size=12,
        major_label_font_size=12,
        value_font_size=11,
    )
    chart = pygal.HorizontalBar(
        title=f"Speed-up of smr-cc gcc, on one thread ({' '.join(NATIVE)})",
        style=style,
        width=640,
        height=480,
        js=[],
        css=[*pygal.Config().css, "inline:.text-overlay text.value { text-anchor: start !important }"],
        no_prefix=True,
        legend_at_bottom=True,
        legend_at_bottom_columns=2,
        print_values=True,
        print_values_position="top",
        formatter="{:.1f}".format,
    )
    # pygal draws from the bottom up.
    labels = list(ratios["gcc"])[::-1]
    chart.x_labels = [label.replace("_", " ") for label in labels]
    for peer, each in ratios.items():
        chart.add(f"over {peer}", [each[label] for label in labels])
    return re.sub(r"<script.*?</script>", "", chart.render(is_unicode=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=KERNELS, help=f"any of: {' '.join(KERNELS)}")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each contender; the best counts")
    parser.add_argument(
        "--chart", nargs="?", type=Path, const=CHART, help="also draw docs/speedup.svg, or this"
    )
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(KERNELS):
        parser.error(f"no such kernel: {' '.join(unknown)}")
    use_one_thread()
    print(f"Doubles, sizes of about 1,000, one thread, {' '.join(NATIVE)}; x is the time over smr-cc's")
    ratios = measure(options.kernels, options.rounds)
    if options.chart:
        options.chart.write_text(draw(ratios))


if __name__ == "__main__":
    main()
