// Works out how a table is laid out, from its first megabyte.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/data/read.hpp"
#include "host/data/tables/column_type.hpp"
#include "host/data/text/text_source.hpp"

namespace batchsvm {

struct ColumnSample {
  std::string name;                     ///< empty if it has none
  std::vector<std::string_view> cells;  ///< of the sampled rows, without the empty ones
  std::optional<ColumnType> type;       ///< where a frame gives it
};

/// Stands for the delimiter of a file whose lines are one cell each.
constexpr char kNoDelimiter = '\0';

struct Layout {
  std::string name;    ///< of the file; empty for a frame
  bool frame = false;  ///< it is in memory, and has no label column
  char delimiter = ',';
  bool header = false;
  Index sampled_rows = 0;
  Index cells = 0;                    ///< in most rows, with any empty ones at the end
  std::vector<ColumnSample> columns;  ///< without the unnamed, empty ones at the end

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(name.empty() ? cause : name + ": " + cause);
  }
};

/// Leaves `source` at the first row of data. `model` is null when the table is read for training.
Layout find_layout(TextSource& source, const ReadOptions& options, const Schema* model);

}  // namespace batchsvm
