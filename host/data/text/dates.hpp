// Dates and times as programs and spreadsheets write them, in days since 1970.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/data/schema.hpp"

namespace batchsvm {

/// A cell under each order of day and month; NaN where that order makes no date of it.
struct Date {
  double day_first;
  double month_first;

  /// NaN also if the order is unknown and matters.
  [[nodiscard]] double in_order(DateOrder order) const;
};

/// A date, a date with a time and perhaps a zone, or a time alone, which is a part of day 0.
std::optional<Date> read_date(std::string_view cell);

/// ISO 8601, to the second, and without the time at midnight.
std::string date_text(double days);

/// What a column's cells say of its order of day and month: an example of each sort, or empty.
struct DateEvidence {
  std::string day_first;
  std::string month_first;
  std::string either;

  void add(const Date& date, std::string_view cell);
  void add(const DateEvidence& other);
  /// Unknown if no cell settles it, or if cells disagree.
  [[nodiscard]] DateOrder order() const;
};

}  // namespace batchsvm
