// The one rule for a column's type. It takes counts over all the column's cells, so neither the
// order of the rows nor a sample of them can change its answer. docs/files.md states it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/integer_map.hpp"
#include "host/data/text/dates.hpp"
#include "host/data/text/numbers.hpp"

namespace batchsvm {

/// A key, such as an e-mail address, names its row and is no feature.
enum class ColumnType : std::uint8_t { number, date, category, text, key };

/// A column with no more distinct values than this could be a label.
constexpr Index kFewValues = 20;

struct CellCounts {
  Index missing = 0;
  Index numbers = 0;
  Index dates = 0;
  Index markers = 0;  ///< "None", "-" and the like
  Index others = 0;
  Index words = 0;  ///< in the others
  DateEvidence date_order;

  /// Those that are not missing.
  [[nodiscard]] Index filled() const { return numbers + dates + markers + others; }
  void add(const CellCounts& more);
};

/// What some of a column's cells hold.
struct CellSurvey {
  CellCounts counts;
  std::vector<std::size_t> value_hashes;  ///< of the numbers and dates
  std::vector<std::size_t> other_hashes;

  /// `times` cells hold `text`.
  void add(std::string_view text, Index times, const MissingCells& missing);
  void clear();
};

class ColumnSurvey {
 public:
  void add(const CellSurvey& part);

  [[nodiscard]] const CellCounts& counts() const { return counts_; }
  /// Exact up to kMaxCategories.
  [[nodiscard]] Index distinct() const { return values_.size() + others_.size(); }
  [[nodiscard]] ColumnType type() const;

 private:
  CellCounts counts_;
  IntegerMap<bool> values_;
  IntegerMap<bool> others_;
};

}  // namespace batchsvm
