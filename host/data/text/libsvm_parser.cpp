#include "host/data/text/libsvm_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/data/limits.hpp"
#include "host/data/readers.hpp"
#include "host/data/text/dates.hpp"
#include "host/data/text/scan.hpp"

namespace batchsvm {
namespace {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool ends_row(char c) { return is_line_end(c) || c == '#'; }
constexpr bool ends_token(char c) { return is_blank(c) || ends_row(c); }

const char* skip_blanks(const char* at) {
  while (is_blank(*at)) ++at;
  return at;
}

std::string_view token_at(const char* at) {
  const char* stop = at;
  while (!ends_token(*stop)) ++stop;
  return {at, stop};
}

const char* next_line(const char* at) {
  while (!is_line_end(*at)) ++at;
  return at + 1;
}

bool is_pair(std::string_view token) {
  const std::size_t colon = token.find(':');
  return token.starts_with("qid:") || (colon > 0 && colon != std::string_view::npos &&
                                       std::ranges::all_of(token.substr(0, colon), is_digit));
}

[[noreturn, gnu::noinline]] void refuse(const char* token, std::string_view cause) {
  throw TextError(token, fmt::format("{} {}", in_quotes(token_at(token)), cause));
}

/// A value with a plus sign or one that underflows, or else an error.
[[gnu::noinline]] const char* slow_value(const char* token, const char* at, double& value) {
  const std::string_view text = token_at(at);
  const Cell cell = read_cell(text, {});
  if (cell.kind != CellKind::number || text.find_first_not_of("+-.0123456789eE") < text.size()) {
    refuse(token, "has a value that is not a finite number");
  }
  value = cell.value;
  return text.end();
}

[[gnu::noinline]] void sort_row(const char* line, std::span<std::int32_t> indices,
                                std::span<double> values) {
  std::vector<std::pair<std::int32_t, double>> pairs(indices.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {indices[i], values[i]};
  std::ranges::sort(pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(indices[i], values[i]) = pairs[i];
  const auto repeated = std::ranges::adjacent_find(indices);
  if (repeated != indices.end()) {
    throw TextError(line, fmt::format("index {} is repeated", *repeated + 1));
  }
}

/// Parses the pairs of one row, and returns where it ends.
const char* parse_pairs(const char* at, const char* end, LibsvmChunk& chunk) {
  const char* line = at;
  std::vector<std::int32_t>& indices = chunk.rows.indices;
  std::vector<double>& values = chunk.rows.values;
  const std::size_t first = indices.size();
  Index previous = -1;
  bool sorted = true;
  for (at = skip_blanks(at); !ends_row(*at); at = skip_blanks(at)) {
    const char* token = at;
    Index index = 0;
    for (; is_digit(*at); ++at) index = std::min(index * 10 + (*at - '0'), kMaxFeatures + 1);
    if (*at != ':' || at == token) [[unlikely]] {
      if (!token_at(token).starts_with("qid:")) refuse(token, "is not index:value");
      at = token_at(token).end();
      continue;
    }
    if (index > kMaxFeatures) {
      refuse(token, fmt::format("has an index above the limit of {}", kMaxFeatures));
    }
    double value = 0;
    const char* stop = parse_leading(at + 1, end, '.', value);
    if (stop != nullptr && !ends_token(*stop)) stop = parse_plain(at + 1, end, '.', value);
    at = stop != nullptr && ends_token(*stop) ? stop : slow_value(token, at + 1, value);
    sorted &= index > previous;
    previous = index;
    indices.push_back(static_cast<std::int32_t>(index - 1));
    values.push_back(value);
  }
  if (!sorted) sort_row(line, std::span(indices).subspan(first), std::span(values).subspan(first));
  if (indices.size() > first) {
    chunk.lowest = std::min(chunk.lowest, indices[first]);
    chunk.highest = std::max(chunk.highest, indices.back());
  }
  chunk.rows.offsets.push_back(std::ssize(indices));
  ++chunk.rows.rows;
  return at;
}

/// The label, or the list of labels, which may have a space after each comma; empty if none.
std::string_view label_at(const char* at) {
  std::string_view label = token_at(at);
  if (is_pair(label)) return label.substr(0, 0);
  while (label.ends_with(',')) {
    const std::string_view more = token_at(skip_blanks(label.end()));
    if (more.empty() || is_pair(more)) break;
    label = {at, more.end()};
  }
  return label;
}

/// A pair, and not the start of a table's row such as 09:00:00 or 09:30,1.5.
bool is_feature(std::string_view token) {
  return is_pair(token) && std::ranges::count(token, ':') == 1 &&
         token.find_first_of(",;|\"") == std::string_view::npos;
}

void add_target(std::string_view label, LibsvmChunk& chunk) {
  const std::optional<double> target = label_number(label);
  if (!target) refuse(label.begin(), "is not a finite number, which a target must be");
  chunk.labels.targets.push_back(*target);
}

void name_labels(LibsvmChunk& chunk) {
  for (const std::string_view label : chunk.label_cells.texts()) {
    require_utf8(label);
    if (label.empty()) {
      chunk.first_unlabelled = label.begin();
    } else if (MissingCells().contains(label)) {
      throw TextError(label.begin(), fmt::format("the label is missing ({})", in_quotes(label)));
    }
    if (chunk.first_list == nullptr && label.find(',') != std::string_view::npos) {
      chunk.first_list = label.begin();
    }
    chunk.labels.texts.emplace_back(label);
  }
}

}  // namespace

void parse_libsvm(std::string_view text, LibsvmSyntax syntax, LibsvmChunk& chunk) {
  chunk.rows.clear(true);
  chunk.labels.clear();
  chunk.label_cells.clear();
  chunk.lowest = 0;
  chunk.highest = -1;
  chunk.first_list = chunk.first_unlabelled = nullptr;
  for (const char* at = text.begin(); at < text.end(); at = next_line(at)) {
    const bool bare_row = syntax.lists && at[0] == ' ' && is_line_end(at[1]);
    at = skip_blanks(at);
    if (ends_row(*at) && !bare_row) continue;
    const std::string_view label = label_at(at);
    if (label.find(':') < label.size()) refuse(at, "is not a label, which a line must start with");
    if (syntax.labelled && syntax.regression) {
      add_target(label, chunk);
    } else if (syntax.labelled) {
      chunk.labels.codes.push_back(chunk.label_cells.code(label));
    }
    at = parse_pairs(label.end(), text.end(), chunk);
  }
  name_labels(chunk);
}

std::optional<LibsvmHeader> read_libsvm_header(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::array<Index, 3> numbers{};
  const char* at = text.begin();
  for (Index& number : numbers) {
    const std::string_view token = token_at(skip_blanks(at));
    const auto [stop, error] = std::from_chars(token.begin(), token.end(), number);
    if (error != std::errc() || stop != token.end() || number < 1) return std::nullopt;
    at = stop;
  }
  if (!is_line_end(*skip_blanks(at))) return std::nullopt;
  at = next_line(at);
  if (at < text.end() && at[-1] == '\r' && *at == '\n') ++at;
  return LibsvmHeader{numbers[0], numbers[1], numbers[2], at};
}

bool looks_like_libsvm(std::string_view text) {
  constexpr int kLines = 100;
  int with_pairs = 0;
  int without = 0;
  if (const auto header = read_libsvm_header(text)) text = {header->end, text.end()};
  for (const char* at = text.begin(); at < text.end() && with_pairs + without < kLines;
       at = next_line(at)) {
    const std::string_view label = label_at(skip_blanks(at));
    const std::string_view first = token_at(skip_blanks(label.end()));
    const std::string_view second = token_at(skip_blanks(first.end()));
    // After a date, 09:30 is a time.
    const bool dated = read_date(label.substr(label.find_last_of(",;") + 1)).has_value();
    if (is_feature(first) && (second.empty() || is_pair(second)) && !dated) {
      ++with_pairs;
    } else if (!first.empty() || (with_pairs == 0 && label.find_first_of(",;") < label.size())) {
      ++without;
    }
  }
  return with_pairs > 0 && with_pairs >= without;
}

}  // namespace batchsvm
