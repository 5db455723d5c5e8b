#include "host/data/text/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

namespace batchsvm {
namespace {

using namespace std::string_view_literals;

constexpr std::array kMissing = {"?"sv,   "NA"sv,     "N/A"sv,  "n/a"sv,  "NaN"sv,
                                 "nan"sv, "NULL"sv,   "null"sv, "#N/A"sv, "<NA>"sv,
                                 "\\N"sv, "#NULL!"sv, "NaT"sv};
constexpr std::size_t kLongestMissing = 6;
/// With a spreadsheet's errors, and what C and SQL print.
constexpr std::array kMissingNumber = {"None"sv, "none"sv,    "NONE"sv,    "na"sv,    "NAN"sv,
                                       "-nan"sv, "-NaN"sv,    "Null"sv,    "-"sv,     "."sv,
                                       "#NA"sv,  "#DIV/0!"sv, "#VALUE!"sv, "#NUM!"sv, "#REF!"sv};
constexpr std::array kMinus = {"-"sv, "\u2212"sv};
constexpr std::array kCurrencies = {"$"sv, "\u20AC"sv, "\u00A3"sv, "\u00A5"sv};
constexpr std::array kSpaces = {" "sv, "\u00A0"sv, "\u202F"sv};
constexpr std::array kApostrophes = {"'"sv, "\u2019"sv};

bool strip_prefix(std::string_view& text, std::span<const std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.starts_with(prefix)) {
      text.remove_prefix(prefix.size());
      return true;
    }
  }
  return false;
}

bool strip_suffix(std::string_view& text, std::span<const std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (text.ends_with(suffix)) {
      text.remove_suffix(suffix.size());
      return true;
    }
  }
  return false;
}

/// Leaves the digits and marks, and returns the factor that the rest stood for.
double strip_decoration(std::string_view& text) {
  strip_prefix(text, kSpaces);
  strip_suffix(text, kSpaces);
  const bool in_brackets = text.starts_with('(') && text.ends_with(')');  // as accountants write
  if (in_brackets) text = text.substr(1, text.size() - 2);
  const bool currency_first = strip_prefix(text, kCurrencies);
  double factor = in_brackets || strip_prefix(text, kMinus) ? -1 : 1;
  if (factor > 0) strip_prefix(text, std::array{"+"sv});
  if (!currency_first && !strip_prefix(text, kCurrencies) && !strip_suffix(text, kCurrencies) &&
      strip_suffix(text, std::array{"%"sv})) {
    factor *= 0.01;
  }
  strip_prefix(text, kSpaces);
  strip_suffix(text, kSpaces);
  return factor;
}

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

/// The value of an unsigned number if `decimal` is its decimal mark.
std::optional<double> value_with(std::string_view text, char decimal) {
  const std::size_t digits = leading_digits(text);
  std::string joined;
  if (digits >= 1 && digits <= 3 && text[0] != '0') {
    const std::array other_mark = {decimal == '.' ? ","sv : "."sv};
    joined = text.substr(0, digits);
    text.remove_prefix(digits);
    while (strip_prefix(text, other_mark) || strip_prefix(text, kSpaces) ||
           strip_prefix(text, kApostrophes)) {
      if (leading_digits(text) != 3) return std::nullopt;
      joined += text.substr(0, 3);
      text.remove_prefix(3);
    }
    text = joined += text;
  }
  if (text.empty() || text[0] == '-') return std::nullopt;
  double value = 0;
  const fast_float::parse_options format{fast_float::chars_format::general, decimal};
  const auto [stop, error] =
      fast_float::from_chars_advanced(text.begin(), text.end(), value, format);
  if (stop != text.end() || std::isnan(value)) return std::nullopt;
  return value;
}

struct Readings {
  std::optional<double> with_point;
  std::optional<double> with_comma;

  [[nodiscard]] bool ambiguous() const {
    return with_point && with_comma && with_point != with_comma;
  }
};

Readings readings(std::string_view text) { return {value_with(text, '.'), value_with(text, ',')}; }

bool has(std::string_view text, char mark) { return text.find(mark) != std::string_view::npos; }

}  // namespace

[[gnu::flatten]] const char* parse_plain(const char* text, const char* end, char decimal,
                                         double& value) {
  const fast_float::parse_options format{fast_float::chars_format::general, decimal};
  const auto [stop, error] = fast_float::from_chars_advanced(text, end, value, format);
  return error == std::errc() && std::isfinite(value) ? stop : nullptr;
}

MissingCells::MissingCells(std::optional<std::vector<std::string>> tokens)
    : tokens_(std::move(tokens)) {
  if (!tokens_) return;
  for (const std::string& token : *tokens_) {
    const Cell cell = read_cell(token, {});
    if (cell.kind == CellKind::number) sentinels_.push_back(cell.value);
  }
}

bool MissingCells::contains(std::string_view cell) const {
  if (cell.empty()) return true;
  if (tokens_) return std::ranges::find(*tokens_, cell) != tokens_->end();
  return cell.size() <= kLongestMissing && std::ranges::find(kMissing, cell) != kMissing.end();
}

bool MissingCells::among_numbers(std::string_view cell) const {
  return contains(cell) ||
         (usual() && std::ranges::find(kMissingNumber, cell) != kMissingNumber.end());
}

Cell read_cell(std::string_view cell, NumberStyle style, const MissingCells& missing) {
  double plain = 0;
  if (missing.usual() && !cell.empty() &&
      parse_plain(cell.begin(), cell.end(), style.decimal, plain) == cell.end()) {
    return {CellKind::number, plain};
  }
  if (missing.among_numbers(cell)) return {CellKind::missing};
  const double factor = strip_decoration(cell);
  const bool comma = style.decimal == ',';
  const Readings both = readings(cell);
  if (both.ambiguous() && !has(cell, style.decimal) && !style.grouped) return {CellKind::ambiguous};
  std::optional<double> value = comma ? both.with_comma : both.with_point;
  if (!value) value = comma ? both.with_point : both.with_comma;
  if (!value) return {CellKind::text};
  return {std::isinf(*value) ? CellKind::infinite : CellKind::number, factor * *value};
}

NumberStyle guess_number_style(std::span<const std::string_view> cells, char delimiter) {
  struct Evidence {
    int as_decimal = 0;
    int as_thousands = 0;
    int as_either = 0;
  } point, comma;
  for (std::string_view cell : cells) {
    if (!has(cell, '.') && !has(cell, ',')) continue;
    strip_decoration(cell);
    const Readings both = readings(cell);
    if (both.ambiguous()) {
      ++(has(cell, '.') ? point : comma).as_either;
    } else if (both.with_point) {
      ++point.as_decimal;
      comma.as_thousands += has(cell, ',') ? 1 : 0;
    } else if (both.with_comma) {
      ++comma.as_decimal;
      point.as_thousands += has(cell, '.') ? 1 : 0;
    }
  }
  // Spreadsheets turn to semicolons where the comma is the decimal mark.
  const bool by_delimiter = delimiter == ';' && point.as_decimal == 0 && comma.as_either > 0;
  const bool decimal_comma = comma.as_decimal > point.as_decimal || by_delimiter;
  const Evidence& mark = decimal_comma ? comma : point;
  const Evidence& other = decimal_comma ? point : comma;
  // A single "1,234" among decimal points could be a typo.
  return {decimal_comma ? ',' : '.', mark.as_decimal > 0 && other.as_decimal == 0 &&
                                         (other.as_thousands > 0 || other.as_either > 1)};
}

}  // namespace batchsvm
