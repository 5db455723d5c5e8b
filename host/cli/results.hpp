// What the commands print: a summary for people, or JSON for scripts.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/cli/fit_flags.hpp"

namespace batchsvm::cli {

struct TrainingOutcome {
  const LoadedData& data;
  const TrainResult& result;
  int ranks = 1;
  Traffic traffic;
  std::string model_path;
};

/// One back end's line in `compare`.
struct Comparison {
  DeviceStatus status;
  std::optional<TrainResult> result;  ///< none if the device is unavailable
  double gigabytes_per_second = 0;
  double speedup = 0;  ///< over the first back end
  /// Its objective is within the larger gap of every other back end's.
  bool agrees = true;
};

std::string training_text(const TrainingOutcome& outcome);
std::string metrics_text(const Metrics& metrics, std::span<const std::string> classes);
std::string comparison_text(std::span<const Comparison> lines);
std::string devices_text(std::span<const DeviceStatus> devices);
std::string conversion_text(const Data& data);

std::string training_json(const TrainingOutcome& outcome);
std::string metrics_json(const Metrics& metrics, std::span<const std::string> classes);
std::string comparison_json(std::span<const Comparison> lines);
std::string devices_json(std::span<const DeviceStatus> devices);

}  // namespace batchsvm::cli
