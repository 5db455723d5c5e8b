// Splits the records of a table into cells.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "host/data/text/scan.hpp"
#include "host/data/text/text_source.hpp"

namespace batchsvm {

/// Walks text that ends in a line end. A space as the delimiter stands for any run of spaces.
struct CellCursor {
  const char* at;
  const char* end;
  char delimiter;
  StopFinder stops{at, end, delimiter};
  bool in_record = false;           ///< the record has another cell
  bool quoted = false;              ///< the last cell was in quotes
  const char* bad_quote = nullptr;  ///< a quote that is not closed at the end of a cell

  /// Moves to the next record that is not blank; false at the end of the text.
  [[gnu::always_inline]] bool next_record() {
    for (const char* probe = at; probe < end; ++probe) {
      if (is_line_end(*probe)) {
        at = probe + 1;
      } else if (*probe == '"' && probe[1] == '"') {
        ++probe;
      } else if (*probe != delimiter && !is_padding(*probe)) {
        return in_record = true;
      }
    }
    return false;
  }

  /// The cell, without its padding and its outer quotes. Doubled quotes stay doubled.
  [[gnu::always_inline]] std::string_view next_cell() {
    while (is_padding(*at) && (*at != delimiter || delimiter == ' ')) ++at;
    const char* first = at;
    const char* closing = *first == '"' ? closing_quote(first, end) : nullptr;
    quoted = *first == '"' && (!quotes_may_be_text() || ends_cell(closing));
    if (!quoted) closing = nullptr;
    const char* stop = stops.peek(closing != nullptr ? closing : first);
    pass(stop);
    while (stop > first && is_padding(stop[-1])) --stop;
    if (!quoted) return {first, stop};
    if (stop - 1 != closing) {
      bad_quote = first;
      return {first, stop};
    }
    for (++first; first < closing && is_padding(*first);) ++first;
    while (closing > first && is_padding(closing[-1])) --closing;
    return {first, closing};
  }

  /// Moves past the stop that `stops` last gave.
  void pass(const char* stop) {
    stops.pop();
    in_record = *stop == delimiter;
    at = stop + 1;
  }

 private:
  static bool is_padding(char c) { return c == ' ' || c == '\t'; }

  /// Text between tabs, or alone on its line, is often written with no quoting at all.
  [[nodiscard]] bool quotes_may_be_text() const { return delimiter == '\t' || delimiter == '\0'; }

  [[nodiscard]] bool ends_cell(const char* closing) const {
    if (closing == nullptr) return false;
    while (*++closing == ' ') {
    }
    return *closing == delimiter || is_line_end(*closing);
  }

  static const char* closing_quote(const char* opening, const char* end) {
    const std::string_view text(opening, end);
    std::size_t quote = text.find('"', 1);
    while (quote < text.size() && text[quote + 1] == '"') quote = text.find('"', quote + 2);
    return quote < text.size() ? opening + quote : nullptr;
  }
};

/// A cell as a name, a category or a label: known to be UTF-8, with its no-break spaces plain and,
/// if it is `escaped`, its doubled quotes single.
inline std::string cell_text(std::string_view cell, bool escaped = true) {
  require_utf8(cell);
  if (std::ranges::none_of(cell, [](char c) { return c == '"' || c == '\xC2'; })) {
    return std::string(cell);
  }
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const bool no_break_space = cell.substr(i).starts_with("\u00A0");
    if (!no_break_space || !text.empty()) text += no_break_space ? ' ' : cell[i];
    if (no_break_space || (escaped && cell.substr(i).starts_with("\"\""))) ++i;
  }
  return text.erase(text.find_last_not_of(' ') + 1);
}

}  // namespace batchsvm
