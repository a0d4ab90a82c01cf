"""Write a run's figures into docs/performance.md and docs/benchmarks.csv, and draw the chart.

python -m benchmarks.report FULL.json AVX2.json
"""

import collections
import csv
import json
import re
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import first_call
from benchmarks.table import HEADLINES

DOCS = Path(__file__).parent.parent / "docs"
# Rows that compare us with ourselves, or with a yardstick that does other work.
NO_RIVAL = re.compile(r"limit|a loop over|the same|the command|extract on|only|a single|reference")
ONE_THREADED = "scikit-image", "scikit-fuzzy", "cp_measure"


def read_run(path):
    """Return {(operation, interface, input, peer): how the sides differ, and their seconds}."""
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


def table(titles, lines, texts):
    """Return a Markdown table whose first columns hold text, and the rest numbers."""
    rule = ["---"] * texts + ["--:"] * (len(titles) - texts)
    return "\n".join(f"| {' | '.join(line)} |" for line in (titles, rule, *lines))


def noted_table(rows, titles, numbers):
    """Give each labelled row its input, peer and numbers, and note how the sides' work differs."""
    notes = list(dict.fromkeys(row["differs"] for _, _, row in rows if row["differs"]))
    lines = []
    for label, names, row in rows:
        note = f" ({notes.index(row['differs']) + 1})" if row["differs"] else ""
        lines.append((label, names[2], names[3] + note, *numbers(names, row)))
    listed = "\n".join(f"{number}. {note}" for number, note in enumerate(notes, 1))
    return f"{table(titles, lines, 3)}\n\n{listed}".strip()


def times(names, row):
    return figure(row["ours"] * 1e3), figure(row["theirs"] * 1e3), figure(ratio(row))


def shortfalls(rows):
    """List the worst input of each operation that is under twice as fast as another library."""
    worst = {}
    for names, row in sorted(rows.items(), key=lambda each: ratio(each[1])):
        if ratio(row) < 2 and not NO_RIVAL.search(names[3]):
            whatever_size = re.sub(r" \d+$", "", names[0])
            worst.setdefault(whatever_size, (*names, figure(ratio(row))))
    return table(("operation", "through", "worst input", "peer", "ratio"), worst.values(), 4)


def write_grid(rows):
    with (DOCS / "benchmarks.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["operation", "through", "input", "peer", "ours_ms", "theirs_ms", "ratio", "differs"]
        )
        for names, row in rows.items():
            writer.writerow(
                [*names, *(n.replace(",", "") for n in times(names, row)), row["differs"]]
            )


def draw_chart(headlines):
    bars = sorted((ratio(row), label, names[3]) for label, names, row in headlines)
    ratios, labels, _ = zip(*bars, strict=True)
    texts = [f"{n:.{int(n < 10)}f}x {peer}{' *' * (peer in ONE_THREADED)}" for n, _, peer in bars]
    chart = Figure((8, 1 + 0.26 * len(bars)), layout="constrained")
    axes = chart.subplots()
    drawn = axes.barh(labels, [n - 1 for n in ratios], left=1, color="#2b6f9e")
    for text, n, bar in zip(texts, ratios, drawn, strict=True):
        axes.text(1.05 * max(n, 1), bar.get_center()[1], text, va="center")
    axes.set(xscale="log", xlim=(0.8 * min(1, *ratios), 8 * max(ratios)), ymargin=0.01)
    axes.set_xlabel(
        "the fastest peer's time over ours\n* one-threaded: it gets one core, and we two"
    )
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "fastlbp"}):
        chart.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


def main(full_run, avx2_run):
    rows, avx2 = read_run(full_run), read_run(avx2_run)
    named = {label: tuple(name.split(" | ")) for label, name in HEADLINES.items()}
    headlines = [(label, names, rows[names]) for label, names in named.items()]
    every = [(names[0], names, row) for names, row in rows.items()]
    timed = "ours, ms", "theirs, ms", "ratio"
    tables = {
        "jobs": noted_table(
            [each for each in every if each[1][1] == "whole job"],
            ("job", "input", "peer", *timed, "decoding"),
            lambda names, row: (*times(names, row), f"{row['decoding'] / row['ours']:.0%}"),
        ),
        "operations": noted_table(
            headlines,
            ("operation", "input", "fastest peer", "ours on 1 core", *timed, "with AVX2"),
            lambda names, row: (
                figure(row["one core"] * 1e3),
                *times(names, row),
                figure(ratio(avx2[names])),
            ),
        ),
        "shortfalls": shortfalls(rows),
        "limits": noted_table(
            [each for each in every if each[1][3].startswith("limit")],
            ("operation", "input", "peer", *timed),
            times,
        ),
        "first call": first_call.table(),
    }
    page = DOCS / "performance.md"
    between_marks = re.compile(r"(<!-- table: ([\w ]+) -->).*?(<!-- end -->)", re.DOTALL)
    text = between_marks.sub(
        lambda m: f"{m[1]}\n\n{tables[m[2]]}\n\n{m[3]}", page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")
    write_grid(rows)
    draw_chart(headlines)


if __name__ == "__main__":
    main(*sys.argv[1:])
