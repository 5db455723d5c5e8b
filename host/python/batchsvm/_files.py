"""Model files as estimators."""

import os
from dataclasses import fields

from . import _core
from ._labels import classes_of
from ._svc import LinearSVC
from ._svr import LinearSVR


def load_model(path: str | os.PathLike[str]) -> LinearSVC | LinearSVR:
    """The fitted estimator of a file that `batchsvm train` or an estimator's `save` wrote."""
    os.stat(path)  # so that a missing file is a FileNotFoundError
    model = _core.Model.load(os.fspath(path))
    kind = LinearSVR if model.task == "regression" else LinearSVC
    recorded = model.parameters()
    recorded["loss"] = model.loss.replace("-", "_")
    recorded["penalty"] = recorded["penalty"].replace("-", "")
    names = (field.name for field in fields(kind))
    estimator = kind(**{name: recorded[name] for name in names if recorded.get(name) is not None})
    estimator._adopt(model, classes_of(model))
    return estimator
