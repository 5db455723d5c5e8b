// How a model and its results are put in words, for summaries and reports.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/model/model.hpp"
#include "host/options/words.hpp"
#include "kernels/devices/backends.hpp"

namespace batchsvm {

constexpr auto words_of(Device) { return word_list("auto", "cpu", "cuda", "reference"); }
constexpr auto words_of(DropReason) {
  return word_list("constant", "correlated", "collinear", "insignificant");
}

/// Such as "micro F1" for "micro_f1".
std::string figure_title(std::string_view name);
/// To four places, or to five digits if it is in the target's units.
std::string figure_text(std::string_view name, double value);

/// What a search optimised, and a score of it as people read it: an error is not negated.
std::string metric_title(const TrainingRecord& record);
double metric_value(const TrainingRecord& record, double score);
/// Of a model that was tuned.
const TuningPoint& chosen_point(const Model& model);

/// Such as "elastic-net 0.5".
std::string penalty_text(const Settings& settings);

/// A name for each column of the matrix.
std::vector<std::string> column_names(const Model& model);

/// Such as "correlation 0.98 with radius". `names` is column_names.
std::string why_dropped(const DroppedColumn& dropped, std::span<const std::string> names);

}  // namespace batchsvm
