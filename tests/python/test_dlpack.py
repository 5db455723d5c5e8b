"""DLPack arrays. With BATCHSVM_REQUIRE_GPU=1, the lack of a GPU is a failure and not a skip."""

import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import batchsvm
import numpy as np
import pytest
from batchsvm import LinearSVC
from batchsvm._arrays import as_matrix
from batchsvm._labels import encode

X, Y = batchsvm.make_synthetic("noisy", 2000, 12)


class OnlyDLPack:
    """An array that offers nothing but the protocol."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class ClaimsGpu(OnlyDLPack):
    """Says that it lies on a GPU and records the streams that it is given, but yields host rows."""

    def __init__(self, array):
        super().__init__(array)
        self.streams = []

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return (2, 0)


def assert_trains_like_numpy(rows, labels, weights=None, values=X):
    expected = LinearSVC(tol=1e-8, device="cpu").fit(values, Y)
    model = LinearSVC(tol=1e-8).fit(rows, labels, weights)
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-7)
    scores = values @ model.coef_[0] + model.intercept_[0]
    np.testing.assert_allclose(model.decision_function(rows), scores, atol=1e-9)
    return model


def test_the_protocol_alone_is_enough():
    assert_trains_like_numpy(OnlyDLPack(X), OnlyDLPack(Y), OnlyDLPack(np.ones(len(Y))))
    assert_trains_like_numpy(OnlyDLPack(np.asfortranarray(X)), Y)
    assert as_matrix(OnlyDLPack(X), 1).address == X.ctypes.data


def test_a_gpu_array_is_asked_for_the_legacy_default_stream():
    array = ClaimsGpu(X)
    assert as_matrix(array, 1).address == X.ctypes.data
    assert array.streams == [1]


class OnAnotherGpu(ClaimsGpu):
    """Like CuPy's arrays, it has a device that `with` makes the current one."""

    current = False

    @contextmanager
    def made_current(self):
        self.current = True
        yield
        self.current = False

    device = property(made_current)

    def __dlpack__(self, stream=None):
        if not self.current:
            raise BufferError("cannot export from a device that is not the current one")
        return super().__dlpack__(stream)


class TensorOnAnotherGpu(OnAnotherGpu):
    device = "cuda:1"
    ndim = 1
    detach = float = contiguous = lambda self: self
    is_complex = staticmethod(lambda: False)
    is_floating_point = staticmethod(lambda: True)
    element_size = staticmethod(lambda: 4)

    def unique(self, return_inverse):
        distinct, codes = np.unique(self.array, return_inverse=return_inverse)
        return distinct, SimpleNamespace(int=lambda: codes.astype(np.int32))


def as_tensor(array, monkeypatch):
    tensor = TensorOnAnotherGpu(array)
    cuda = SimpleNamespace(device={"cuda:1": tensor.made_current()}.get)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    return tensor


def test_an_array_on_another_gpu_is_exported_there(monkeypatch):
    for array in (OnAnotherGpu(X), as_tensor(X, monkeypatch)):
        assert as_matrix(array, 1).address == X.ctypes.data
        assert not array.current


def test_labels_on_a_gpu_are_numbered_there(monkeypatch):
    classes, codes = encode(as_tensor(7 - 4 * Y, monkeypatch))
    assert classes.tolist() == [3, 7]
    np.testing.assert_array_equal(codes, 1 - Y)


def check_tensors(torch, device):
    rows, labels = torch.from_numpy(X).to(device), torch.from_numpy(Y).to(device)
    assert as_matrix(rows, 1).address == rows.data_ptr()
    assert_trains_like_numpy(rows.clone().requires_grad_(), labels.long())
    assert_trains_like_numpy(rows.double().T.contiguous().T, labels.bool())
    rounded = rows.bfloat16()
    assert_trains_like_numpy(rounded, labels, values=rounded.float().cpu().numpy())
    return assert_trains_like_numpy(rows, labels, torch.ones(len(Y), device=device))


def test_cpu_tensors():
    check_tensors(pytest.importorskip("torch"), "cpu")


def gpu_library(name):
    cuda = next(device for device in batchsvm.devices() if device.name == "cuda")
    if not cuda.available:
        (pytest.fail if os.environ.get("BATCHSVM_REQUIRE_GPU") == "1" else pytest.skip)(cuda.detail)
    return pytest.importorskip(name)


def test_gpu_tensors():
    torch = gpu_library("torch")
    assert check_tensors(torch, "cuda").device_ == "cuda"
    assert LinearSVC(device="cpu").fit(torch.from_numpy(X).cuda(), Y).device_ == "cpu"


def test_work_pending_on_another_stream_is_waited_for():
    torch = gpu_library("torch")
    source = torch.from_numpy(X).cuda()
    rows = torch.full_like(source, torch.nan)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1_000_000_000)
        rows.copy_(source)
        assert_trains_like_numpy(rows, Y)


def test_cupy_arrays():
    cupy = gpu_library("cupy")
    rows = cupy.asarray(X)
    assert as_matrix(rows, 1).address == rows.data.ptr
    assert assert_trains_like_numpy(rows, cupy.asarray(Y)).device_ == "cuda"
    assert_trains_like_numpy(cupy.asfortranarray(rows), Y)
