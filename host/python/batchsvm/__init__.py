"""Linear SVMs for scikit-learn, trained to a proven optimum on the CPU or a GPU."""

from ._core import version as __version__
from ._files import load_model
from ._hardware import Device, devices
from ._permutation import permutation_test_score
from ._search import LinearSVCCV, LinearSVRCV
from ._svc import LinearSVC
from ._svr import LinearSVR
from ._synthetic import make_synthetic
from ._warnings import DataWarning

__all__ = [
    "DataWarning",
    "Device",
    "LinearSVC",
    "LinearSVCCV",
    "LinearSVR",
    "LinearSVRCV",
    "__version__",
    "devices",
    "load_model",
    "make_synthetic",
    "permutation_test_score",
]
