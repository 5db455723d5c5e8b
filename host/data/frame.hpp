// A table in memory, such as a data frame. It becomes features exactly as a file's table does.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/read.hpp"

namespace batchsvm {

/// Views of the caller's memory.
struct FrameColumn {
  /// `strings` get their type from what they hold, as a file's cells do.
  enum class Type : std::uint8_t { numbers, booleans, days, strings, categories };

  std::string name;
  Type type = Type::numbers;
  /// [rows] for the first three types, with NaN for a missing cell. Days count from 1970.
  std::span<const double> values;
  std::span<const std::int32_t> codes;  ///< [rows] for the others: into `texts`, or -1 if missing
  std::vector<std::string_view> texts;  ///< UTF-8
};

struct Frame {
  Index rows = 0;
  bool named = true;  ///< otherwise columns are matched by position
  std::vector<FrameColumn> columns;
};

/// Fits a schema to the frame, and gives its rows, without labels.
Data read_frame(const Frame& frame, const ReadOptions& options);

/// The frame's rows as a model's `schema` says. The result's own schema is left empty.
Data read_frame(const Frame& frame, const ReadOptions& options, const Schema& schema);

}  // namespace batchsvm
