// The arrays of one data set: a .npy file with its labels, a folder of shards, or a converted file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/data/arrays/npy.hpp"
#include "host/data/read.hpp"

namespace batchsvm {

struct ArraySet {
  std::string name;
  std::vector<NpyArray> matrices;  ///< end to end; for CSR, the one array of values
  std::vector<NpyArray> labels;    ///< end to end; empty if there are none
  std::optional<NpyArray> weights;
  std::vector<NpyArray> groups;  ///< one, or none
  Index rows = 0;
  Schema schema;

  // Only a converted file has these.
  std::optional<MatrixView> csr;     ///< checked
  std::vector<std::string> classes;  ///< which the labels index
  LabelSets label_sets;              ///< if there are any, the labels index these instead
  bool has_targets = false;          ///< in place of labels
  ReadSummary summary;
};

/// `source` is null for a folder. Labels are opened only if `labelled`, and must then be there.
ArraySet open_arrays(TextSource* source, const ReadOptions& options, bool labelled);

}  // namespace batchsvm
