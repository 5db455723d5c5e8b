#include "host/cli/command_line.hpp"

int main(int argc, char** argv) { return batchsvm::run_command_line(argc, argv); }
