// The flags that define a fit.
#pragma once

#include "host/cli/arguments.hpp"
#include "host/cli/console.hpp"
#include "host/data/read.hpp"
#include "host/train/train.hpp"

namespace batchsvm::cli {

/// The data, objective, solver and feature flags, then `more`.
std::vector<FlagGroup> fit_flags(std::vector<FlagGroup> more);
FlagGroup search_flags();

/// Checked, and without a warm start.
TrainOptions train_options(const Arguments& arguments);

struct LoadedData {
  TrainingData training;
  ReadSummary summary;
  double seconds = 0;
  std::vector<std::shared_ptr<const void>> storage;
};

LoadedData load_data(const Arguments& arguments, const TrainOptions& options, ProgressBar& bar);

/// train(), with a progress bar, interruption, and the data's name in its errors.
TrainResult fit(const Arguments& arguments, const LoadedData& data, const TrainOptions& options,
                ProgressBar& bar);

}  // namespace batchsvm::cli
