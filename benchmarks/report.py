"""Write a run's figures into docs/performance.md, and draw the README's chart.

python -m benchmarks.report FULL.json AVX2.json
"""

import collections
import json
import re
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import first_call

DOCS = Path(__file__).parent.parent / "docs"

# Each bar's label, and the row that it shows.
BARS = {
    "HLBP": "hlbp | function | 1411x1411 uint8 | OpenCV",
    "HLBP, the usual way": "hlbp | function | 1411x1411 uint8 | SciPy + scikit-image",
    "3x3 LBP codes": "lbp_codes 3x3 | function | 1411x1411 uint8 | OpenCV",
    "circular LBP codes": "lbp_codes (8,1) | function | 512x512 uint8 | scikit-image",
    "LBP drop-in": "local_binary_pattern (8,1) default | drop-in | 512x512 uint8 | scikit-image",
    "HOG": "hog | function | 1411x1411 uint8 | OpenCV",
    "HOG drop-in": "hog | drop-in | 1411x1411 uint8 | scikit-image",
    "wavelet energies": "wavelet_energies | function | 1411x1411 uint8 | PyWavelets",
    "max-pooling": "max_pool 4 | function | 1411x1411 uint8 | OpenCV",
    "k-means, LBP cells": (
        "k-means fit | estimator | 200000x59 float32 LBP cells, k=128 | scikit-learn Lloyd"
    ),
    "k-means, RGB": "k-means fit | estimator | 500000x3 float32 pixels, k=4 | scikit-learn Lloyd",
    "fuzzy c-means": "fuzzy c-means m=2 | estimator | 500000x3 float32 pixels, k=4 | scikit-fuzzy",
    "PNN": "PNN | estimator | 5000x30 float32 blobs, examples=5000 | NumPy",
}


def read_run(path):
    """Return {(operation, interface, input, peer): its target and each side's median seconds}."""
    rows = collections.defaultdict(dict)
    for timing in json.loads(Path(path).read_text())["benchmarks"]:
        facts = timing["extra_info"]
        rows[tuple(timing["group"].split(" | "))] |= facts | {
            facts["side"]: timing["stats"]["median"]
        }
    return rows


def ratio(row):
    return row["theirs"] / row["ours"]


def figure(value):
    return f"{float(f'{value:.3g}'):,g}"


def table(rows, extra_title, extra):
    titles = "operation", "through", "input", "peer", "1 core", "all cores", "theirs", "ratio"
    lines = [(*titles, *extra_title), ["---"] * 4 + ["--:"] * (4 + len(extra_title))]
    for names, row in rows.items():
        times = (figure(row[side] * 1e3) for side in ("one core", "ours", "theirs"))
        mark = "**" * (ratio(row) < row["target"])
        lines.append((*names, *times, f"{mark}{figure(ratio(row))}{mark}", *extra(names, row)))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw_chart(rows):
    names = {label: tuple(row.split(" | ")) for label, row in BARS.items()}
    bars = {label: (row[3], ratio(rows[row])) for label, row in names.items()}
    labels, values = zip(*sorted(bars.items(), key=lambda bar: bar[1][1]), strict=True)
    chart = Figure((8, 0.9 + 0.3 * len(bars)), layout="constrained")
    axes = chart.subplots()
    drawn = axes.barh(labels, [value - 1 for _, value in values], left=1, color="#2b6f9e")
    axes.bar_label(drawn, [f"{value:.3g}x {peer}" for peer, value in values], padding=4)
    axes.set(xscale="log", xlim=(1, 20 * values[-1][1]), xlabel="the peer's time over ours")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "fastlbp"}):
        chart.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


def main(full_run, avx2_run):
    rows, avx2 = read_run(full_run), read_run(avx2_run)
    groups = collections.defaultdict(dict)
    for names, row in rows.items():
        is_limit = names[3].startswith("limit")
        groups["limits" if is_limit else "headline" if row["quick"] else "grid"][names] = row

    def target_and_avx2(names, row):
        return figure(row["target"]), figure(ratio(avx2[names])) if names in avx2 else ""

    tables = {
        "headline": table(groups["headline"], ("target", "AVX2 ratio"), target_and_avx2),
        "limits": table(groups["limits"], (), lambda *_: ()),
        "grid": table(groups["grid"], ("target",), lambda _, row: [figure(row["target"])]),
        "first call": first_call.table(),
    }
    page = DOCS / "performance.md"
    between_marks = re.compile(r"(<!-- table: ([\w ]+) -->).*?(<!-- end -->)", re.DOTALL)
    text = between_marks.sub(
        lambda m: f"{m[1]}\n\n{tables[m[2]]}\n\n{m[3]}", page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")
    draw_chart(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
