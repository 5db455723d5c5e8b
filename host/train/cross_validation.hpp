// Cross-validates one choice of C and gamma, for held-out metrics and probabilities.
#pragma once

#include <optional>
#include <vector>

#include "host/train/tuning.hpp"

namespace batchsvm {

struct CrossValidation {
  std::optional<Metrics> metrics;    ///< if the options ask for cross-validation
  std::vector<double> fold_scores;   ///< likewise, by the metric, with every row counted once
  std::vector<Sigmoid> calibration;  ///< if they ask for that
};

CrossValidation cross_validate(Job& job, const Choice& choice, Loss loss);

}  // namespace batchsvm
