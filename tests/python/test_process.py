"""Threads, signals and forks."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import batchsvm
import numpy as np
import pytest
from batchsvm import LinearSVC

X, Y = batchsvm.make_synthetic("noisy", 50_000, 20)

PRELUDE = """
import json, os, batchsvm
X, y = batchsvm.make_synthetic("noisy", 200_000, 20, n_jobs=1)
def threads_started_by_a_fit(**options):
    before = len(os.listdir("/proc/self/task"))
    batchsvm.LinearSVC(device="cpu", **options).fit(X, y).predict(X)
    return len(os.listdir("/proc/self/task")) - before
"""


def in_fresh_process(script):
    package_root = str(Path(batchsvm.__file__).parent.parent)
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + script],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([package_root, *sys.path])},
        stdout=subprocess.PIPE,
        check=True,
        timeout=120,
    )
    return json.loads(result.stdout)


def test_another_thread_runs_during_a_fit_and_can_interrupt_it():
    endless = LinearSVC(solver="sgd", epochs=10**9, early_stop=0)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless.fit(X, Y)
    assert not hasattr(endless, "classes_")
    assert LinearSVC().fit(X, Y).gap_ <= 1e-4


@pytest.mark.parametrize("options", ["solver='sgd', epochs=10**9, early_stop=0", "tol=0.1"])
def test_python_exits_cleanly_while_daemon_threads_fit(options):
    assert (
        in_fresh_process(f"""
import threading, time
def fit_for_ever():
    while True:
        batchsvm.LinearSVC({options}).fit(X[:2000], y[:2000])
threads = [threading.Thread(target=fit_for_ever, daemon=True) for _ in range(3)]
for thread in threads:
    thread.start()
time.sleep(0.3)
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
slow_exit = SlowToGo()
print(sum(thread.is_alive() for thread in threads))
""")
        == 3
    )


def test_fits_at_once_equal_one_alone():
    alone = LinearSVC().fit(X, Y).coef_
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(lambda _: LinearSVC().fit(X, Y), range(4)):
            np.testing.assert_array_equal(model.coef_, alone)


def test_ten_thousand_fits_give_one_model_and_leave_memory_flat():
    models, growth = in_fresh_process("""
def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
def distinct_models(fits):
    return {batchsvm.LinearSVC().fit(X[:20, :3], y[:20]).coef_.tobytes() for _ in range(fits)}
models = distinct_models(500)
before = resident_bytes()
models |= distinct_models(10_000)
print([len(models), resident_bytes() - before])
""")
    assert models == 1
    assert growth / 10_000 < 100


def test_a_forked_child_and_its_parent_can_both_fit():
    child_status, parent_agrees = in_fresh_process("""
import signal
objective = lambda: batchsvm.LinearSVC(device="cpu").fit(X, y).objective_
expected = objective()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(objective() != expected)
print(json.dumps([os.wait()[1], objective() == expected]))
""")
    assert child_status == 0 and parent_agrees


def test_n_jobs_and_the_affinity_limit_the_threads():
    one_job, one_core, unlimited = in_fresh_process("""
one_job = threads_started_by_a_fit(n_jobs=1)
cores = os.sched_getaffinity(0)
os.sched_setaffinity(0, [min(cores)])
one_core = threads_started_by_a_fit(n_jobs=8)
os.sched_setaffinity(0, cores)
print([one_job, one_core, threads_started_by_a_fit()])
""")
    assert one_job == one_core == 0
    assert (unlimited > 0) == (batchsvm._core.usable_threads() > 1)


def test_weights_outlive_their_estimator():
    model = LinearSVC().fit(X[:500], Y[:500])
    view, values = model.coef_, model.coef_.copy()
    model.fit(X[500:1000], Y[500:1000])
    del model
    np.testing.assert_array_equal(view, values)
