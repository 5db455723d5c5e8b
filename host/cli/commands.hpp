// The commands.
#pragma once

#include "host/cli/arguments.hpp"

namespace batchsvm::cli {

// training_commands.cpp
Command train_command();
Command compare_command();
Command devices_command();

// predict_command.cpp
Command predict_command();

// model_commands.cpp
Command evaluate_command();
Command report_command();
Command export_command();

// data_commands.cpp
Command generate_command();
Command convert_command();

}  // namespace batchsvm::cli
