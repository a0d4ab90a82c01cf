"""Run the notebooks on the public data, and store their outputs.

    python -m notebooks.renew [NAME ...]

FASTLBP_DATA names the folder that holds sites/, jsiec/ and odir/.
"""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from benchmarks.data import DATA

FOLDER = Path(__file__).parent
PUBLIC_DATA = {
    "chen-hlbp": ("sites", "brvo normal"),
    "xu-bag-of-words": ("jsiec", "tessellated-fundus normal"),
    "mathew-wavelets": ("odir", "glaucoma normal"),
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def run(name, dataset="", classes=""):
    """Return the notebook with new outputs, from a dataset or else from drawn eyes."""
    settings = {"FASTLBP_DATASET": str(dataset), "FASTLBP_CLASSES": classes, "MPLBACKEND": ""}
    client = NotebookClient(
        read(name),
        record_timing=False,
        coalesce_streams=True,
        shutdown_kernel="immediate",
        resources={"metadata": {"path": FOLDER}},
    )
    return client.execute(env=os.environ | settings)


if __name__ == "__main__":
    for name in sys.argv[1:] or PUBLIC_DATA:
        folder, classes = PUBLIC_DATA[name]
        nbformat.write(run(name, (DATA / folder).resolve(), classes), FOLDER / f"{name}.ipynb")
