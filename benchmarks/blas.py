"""Give the peers' OpenBLAS its best kernels. This must run before NumPy is imported.

faiss's copy misjudges newer CPUs when left alone, and an inherited setting can halve the speed.
"""

import os

from llvmlite.binding import get_host_cpu_features

for feature, core in ("avx2", "Haswell"), ("avx512bw", "SkylakeX"):
    if get_host_cpu_features().get(feature):
        os.environ["OPENBLAS_CORETYPE"] = core
