// All that the user can ask of a fit. Each default is written here, or in the structs held here,
// and nowhere else; option_table.cpp gives the fields their names.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/options/feature_options.hpp"
#include "host/options/solver_options.hpp"

namespace batchsvm {

constexpr int kMaxFolds = 1000;
constexpr double kDefaultC = 1;
constexpr double kDefaultL1Ratio = 0.5;

/// The data says which it is.
enum class Task : std::uint8_t { classification, regression, multilabel };
enum class Penalty : std::uint8_t { l2, l1, elastic_net };
enum class Metric : std::uint8_t {
  accuracy,
  balanced_accuracy,
  f1,
  auc,
  average_precision,
  r2,
  mae,
};

using ClassWeights = std::vector<std::pair<std::string, double>>;

struct Settings {
  std::optional<double> c;       ///< kDefaultC if neither it nor lambda is set
  std::optional<double> lambda;  ///< C = 1 / (training rows × lambda)
  std::optional<Loss> loss;      ///< unset: chosen from the task and the data
  Penalty penalty = Penalty::l2;
  std::optional<double> l1_ratio;  ///< of an elastic net
  /// Its loss and l1_ratio are not read: solver_options() sets them from the three above. Its seed
  /// also draws splits and landmarks.
  SolverOptions solver;

  std::optional<std::string> positive;  ///< the label that scores above zero, of two
  bool balanced = false;                ///< gives every class the same total weight
  ClassWeights class_weight;            ///< by label; the others have 1

  Scale scale = Scale::none;
  SelectionOptions selection;
  KernelOptions kernel;

  double test_size = 0;            ///< the share of rows that is set aside, to be reported on
  int cv = 0;                      ///< folds to report on; 0 for none
  int search_folds = 5;            ///< for tuning and calibration, where `cv` is 0
  bool tune = false;               ///< a grid implies it
  std::vector<double> c_grid;      ///< for tuning; empty means values from the data's scale
  std::vector<double> gamma_grid;  ///< empty means kernel.gamma, or 4 values around its default
  std::optional<Metric> metric;    ///< that tuning optimises; unset: as suits the task
  bool calibrate = false;
  /// SGD only: the share of the training rows that is held out, to stop on their loss.
  double validation = 0;
  int patience = 5;  ///< epochs without a new lowest validation loss

  [[nodiscard]] bool tunes() const { return tune || !c_grid.empty() || !gamma_grid.empty(); }
  [[nodiscard]] bool uses_folds() const { return tunes() || cv != 0 || calibrate; }
  [[nodiscard]] SolverOptions solver_options(Loss chosen) const;
  [[nodiscard]] Metric metric_for(Task task) const;
};

/// Throws UsageError for options that are out of range or contradict each other.
void check_settings(const Settings& settings);

/// Throws UsageError for options that the task has no use for.
void check_settings(const Settings& settings, Task task);

}  // namespace batchsvm
