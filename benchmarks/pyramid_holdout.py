"""Score the recipes "fundus" and "texture" on the images that their design never saw.

    python -m benchmarks.pyramid_holdout

A quarter of JSIEC and of ODIR's patients, and a third of KTH-TIPS, were set aside before any
feature or setting was compared. Each model is trained on the rest.
"""

import csv
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import fastlbp
from benchmarks.data import data_path
from benchmarks.recipe_accuracy import TASKS
from fastlbp.workflow.models import fit_model

RECIPE_OF = {
    "jsiec-camera": "fundus",
    "odir-brvo": "fundus",
    "odir-glaucoma": "fundus",
    "odir-glaucoma-left": "fundus",
    "jsiec-39": "fundus",
    "kth-tips": "texture",
}


def set_aside(folder):
    """Return the files of a data set that were kept out of the search."""
    root = data_path(folder).resolve()
    if folder == "kth-tips":
        rng = np.random.default_rng(5)
        is_held = np.concatenate([rng.permutation(81) < 27 for _ in range(10)])
        return {root / path for path in np.array(sorted(map(str, root.glob("*/*.png"))))[is_held]}
    with (root / "labels.csv").open() as table:
        rows = list(csv.DictReader(table))
    labels, groups = zip(*((r["label"], r.get("patient", r["path"])) for r in rows), strict=True)
    _, held = next(
        StratifiedGroupKFold(4, shuffle=True, random_state=77).split(rows, labels, groups)
    )
    return {root / rows[at]["path"] for at in held}


def measure(task):
    """Return the number of held-out images, how many are positive, and the AUC or accuracy."""
    load, positive = TASKS[task]
    dataset = load()
    held = set_aside(task if task == "kth-tips" else task.partition("-")[0])
    paths = np.array(dataset.paths)
    is_held = np.array([Path(path).resolve() in held for path in paths])
    labels = dataset.labels == positive if positive else dataset.labels
    groups = paths if dataset.groups is None else dataset.groups
    model = fastlbp.recipe(RECIPE_OF[task], abstain=False)
    fit_model(model, paths[~is_held], labels[~is_held], groups[~is_held])
    paths, labels = paths[is_held], labels[is_held]
    if positive:
        return len(paths), labels.sum(), roc_auc_score(labels, model.predict_proba(paths)[:, 1])
    return len(paths), "", model.score(paths, labels)


if __name__ == "__main__":
    print(f"{'task':<19}images  positive  AUC or accuracy")
    for name in RECIPE_OF:
        print("{:<19}{:6}{:>10}{:17.3f}".format(name, *measure(name)), flush=True)
