"""Measure how often the 95% intervals hold the true value, in studies that are drawn at random.

    python -m benchmarks.interval_coverage

The true value is that of a study that is 2,000 times as large.
"""

import functools

import numpy as np
from scipy import special

from fastlbp.workflow.figures import Outcomes, figures_of


def draw(rng, scale=1, *, patients, classes=2, lead=1.2, tiles=0.0, are_grades=False):
    """Return a study. With ``tiles``, patients have log-normal numbers of very similar images."""
    truth = np.arange(patients * scale) % classes
    group = np.repeat(
        np.arange(len(truth)), np.ceil(rng.lognormal(0, tiles, len(truth))).astype(int)
    )
    if are_grades:
        logits = -np.square(rng.normal(truth, 1 / lead)[:, None] - np.arange(classes))
    else:
        logits = rng.normal(lead * np.eye(classes)[truth])
    scores = special.softmax(rng.normal(logits[group], 0.2), axis=1)
    grades = np.arange(classes) if are_grades else None
    return Outcomes(truth[group], scores.argmax(axis=1), scores, group, 0 * group, True, grades)


STUDIES = {
    name: functools.partial(draw, **options)
    for name, options in {
        "two classes": {"patients": 40},
        "three classes": {"patients": 60, "classes": 3},
        "three classes, well parted": {"patients": 150, "classes": 3, "lead": 2.5},
        "ten classes": {"patients": 200, "classes": 10},
        "unequal tiles": {"patients": 40, "tiles": 1.5},
        "three classes, unequal tiles": {"patients": 60, "classes": 3, "tiles": 1.5},
        "five grades": {"patients": 60, "classes": 5, "are_grades": True},
        "five grades, few mistakes": {"patients": 40, "classes": 5, "lead": 3, "are_grades": True},
        "five grades, unequal tiles": {
            "patients": 60,
            "classes": 5,
            "tiles": 1.5,
            "are_grades": True,
        },
    }.items()
}


def coverage(study, draws, scale=300):
    """Return each figure's share of intervals that hold the value of a study so much larger."""
    rng = np.random.default_rng(0)
    true = figures_of(study(rng, scale), None)
    drawn = [figures_of(study(rng), None).intervals for _ in range(draws)]
    return {
        name: np.mean([each[name][0] <= getattr(true, name) <= each[name][1] for each in drawn])
        for name in true.intervals
    }


if __name__ == "__main__":
    for title, study in STUDIES.items():
        shares = coverage(study, 2000, 2000)
        print(f"{title}:", ", ".join(f"{name} {100 * share:.1f}" for name, share in shares.items()))
