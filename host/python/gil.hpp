// Work that runs without the GIL: how Ctrl-C reaches it, and how it ends when Python exits.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>

namespace batchsvm::python {

/// Releases the GIL for its lifetime. Python does not exit until every one of them has ended.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

using ReleaseGil = nanobind::call_guard<WithoutGil>;

/// A function to call without the GIL. It throws if a signal handler raises, as Ctrl-C's does, and
/// raises SystemExit in a daemon thread once Python is exiting.
std::function<void()> signal_poll();

/// Call it once, at import.
void end_work_at_exit();

}  // namespace batchsvm::python
