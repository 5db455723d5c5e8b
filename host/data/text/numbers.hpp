// Numbers as programs and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace batchsvm {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Reads a plain finite number and returns its end, or else null.
const char* parse_plain(const char* text, const char* end, char decimal, double& value);

struct NumberStyle {
  char decimal = '.';
  bool grouped = false;  ///< the other mark is known to set off thousands
};

enum class CellKind : std::uint8_t { number, missing, infinite, ambiguous, text };

struct Cell {
  CellKind kind = CellKind::text;
  double value = 0;
};

/// The cells that mean "missing": the user's own tokens, or else "NA", "?" and the like. An empty
/// cell always does.
class MissingCells {
 public:
  MissingCells() = default;
  explicit MissingCells(std::optional<std::vector<std::string>> tokens);

  [[nodiscard]] bool contains(std::string_view cell) const;
  /// "None", "-" and the like may be real categories, so they are missing only among numbers.
  [[nodiscard]] bool among_numbers(std::string_view cell) const;
  /// The tokens that are numbers, such as -999, which are missing however they are spelled.
  [[nodiscard]] std::span<const double> sentinels() const { return sentinels_; }
  [[nodiscard]] bool usual() const { return !tokens_; }

 private:
  std::optional<std::vector<std::string>> tokens_;
  std::vector<double> sentinels_;
};

/// The slow path: also reads either decimal mark, thousands separators, currency signs and percent.
/// `style` settles a cell such as "1,234", which is otherwise ambiguous.
Cell read_cell(std::string_view cell, NumberStyle style, const MissingCells& missing = {});

NumberStyle guess_number_style(std::span<const std::string_view> cells, char delimiter);

}  // namespace batchsvm
