// Reads the label arrays of a set from front to back.
#pragma once

#include <unordered_map>

#include "host/data/arrays/array_set.hpp"
#include "host/data/label_column.hpp"

namespace batchsvm {

class LabelReader {
 public:
  /// `names`, if there are any, are the texts of the numbers 0, 1, … that the arrays hold. An array
  /// with several columns has a 0 or a 1 for each label, and gives lists.
  LabelReader(std::span<const NpyArray> arrays, std::vector<std::string> names, bool as_targets);

  /// Valid until the next call.
  ChunkLabels& next(Index count);

 private:
  void read_part(const NpyArray& array, Index count);
  void read_numbers(const NpyArray& array, Index count);
  void read_texts(const NpyArray& array, Index count);
  void read_lists(const NpyArray& array, Index count);
  void read_targets(const NpyArray& array, Index count);
  std::int32_t add_number(const NpyArray& array, double value, Index row);
  std::int32_t add_text(std::string text);
  void turn_into_targets();

  std::span<const NpyArray> arrays_;
  std::vector<std::string> names_;
  bool as_targets_;
  ChunkLabels labels_;
  // The codes of the chunk at hand.
  std::vector<std::int32_t> of_small_number_;
  std::vector<std::size_t> small_numbers_;
  std::unordered_map<double, std::int32_t> of_other_number_;
  Dictionary<std::string> of_text_;

  std::vector<double> values_;
  std::size_t array_ = 0;
  Index row_ = 0;
  Index released_ = 0;
};

}  // namespace batchsvm
