"""Run by wheel.sh with the path of a model that the installed program trained."""

import sys
from importlib import metadata
from pathlib import Path

import batchsvm
import pandas as pd
from sklearn.datasets import load_breast_cancer

package = Path(batchsvm.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert batchsvm.__version__ == metadata.version("batchsvm")

X, y = load_breast_cancer(return_X_y=True)
for model in (batchsvm.LinearSVC().fit(X, y), batchsvm.load_model(sys.argv[1])):
    assert abs(model.objective_ / 48.8757257 - 1) < 1e-4

X, y = batchsvm.make_synthetic("noisy", 100_000, 20)
model = batchsvm.LinearSVC().fit(X, y)
assert model.gap_ <= 1e-4 and model.score(X, y) > 0.85

topics = {"card": "my card was lost", "cash": "the cash machine is empty"}
labels = list(topics) * 100
messages = pd.DataFrame({"text": [f"{topics[y]} for {n} days now" for n, y in enumerate(labels)]})
model = batchsvm.LinearSVC().fit(messages, labels)
assert model.predict(pd.DataFrame({"text": ["no cash", "lost card"]})).tolist() == ["cash", "card"]
