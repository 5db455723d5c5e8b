// The `batchsvm` program.
#pragma once

namespace batchsvm {

/// Returns the exit status: 0 done, 1 bad input or a failure, 2 usage, 3 a fit that stopped short.
int run_command_line(int argc, char** argv);

}  // namespace batchsvm
