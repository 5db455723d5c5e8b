// Formats that people bring and batchsvm does not read.
#pragma once

#include <string_view>

namespace batchsvm {

/// Names the format that `head` starts, and a way to train on it. Empty if it is not known.
std::string_view advice_for_other_format(std::string_view head);

}  // namespace batchsvm
