// Finds the columns of whole numbers that count or name the rows, and so measure nothing.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "host/data/matrix_builder.hpp"

namespace batchsvm {

/// Such as "customer_id" or "PassengerId", but not "paid".
bool is_name_of_key(std::string_view name);

struct Suspect {
  Index slot;
  bool named_as_key;
};

/// The slots, among the suspects in the dense `cells`, that hold only whole numbers and either
/// - are named as keys, and have more than kFewValues distinct ones, or
/// - fill at least a quarter of an evenly spaced range, with far fewer repeats than chance gives.
/// The order of the rows plays no part, so a measurement that is sorted is none of them.
std::vector<Index> find_counters(MatrixBuilder& cells, Index slots,
                                 std::span<const Suspect> suspects);

}  // namespace batchsvm
