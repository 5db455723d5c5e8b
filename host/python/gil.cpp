// An exiting Python kills a daemon thread that asks for the GIL, by an unwinding that destructors
// turn into an abort, and then frees the threads' team under it. So the work is ended before that.
#include "host/python/gil.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace batchsvm::python {
namespace {

namespace nb = nanobind;

/// Taking the GIL can wait 5 ms on a busy Python thread, so it is not taken on every poll.
constexpr std::chrono::milliseconds kSignalInterval(100);

int calls_at_work = 0;  // guarded by the GIL
thread_local int calls_on_this_thread = 0;
std::atomic<std::thread::id> exiting_thread;

bool left_behind() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

/// With the GIL. A thread ends silently on SystemExit.
void leave_if_left_behind() {
  if (!left_behind()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

void wait_for_work() {
  exiting_thread = std::this_thread::get_id();
  while (calls_at_work > calls_on_this_thread) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

WithoutGil::WithoutGil() {
  leave_if_left_behind();
  ++calls_at_work;
  ++calls_on_this_thread;
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  PyEval_RestoreThread(state_);
  --calls_on_this_thread;
  --calls_at_work;
}

std::function<void()> signal_poll() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()]() mutable {
    if (Clock::now() - last < kSignalInterval) return;
    const nb::gil_scoped_acquire gil;
    leave_if_left_behind();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last = Clock::now();
  };
}

void end_work_at_exit() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(wait_for_work));
  pthread_atfork(nullptr, nullptr, [] { calls_at_work = calls_on_this_thread; });
}

}  // namespace batchsvm::python
