// In this program Device::cuda is the emulated GPU.
#include "tests/emulation/machine.hpp"
#include "tests/parity/fixture.hpp"

std::vector<batchsvm::parity::Target> batchsvm::parity::targets() {
  // Each test of the suite runs once. schedule_test.cpp holds the schedules against each other.
  const auto make = [] {
    emulation::machine = {.schedule = emulation::Schedule::shuffled};
    return make_backend(Device::cuda, 2);
  };
  return {{"emulated", make, true}};
}

/// A fiber's frames must stay on its own stack.
extern "C" const char* __asan_default_options() { return "detect_stack_use_after_return=0"; }
