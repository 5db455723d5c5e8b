#include "host/data/tables/column_type.hpp"

#include <algorithm>

#include "host/data/limits.hpp"
#include "host/data/text/words.hpp"

namespace batchsvm {
namespace {

/// Beside many numbers, so few words stand for a missing one: "unknown", "not measured".
constexpr Index kFewWords = 5;
/// Fewer cells than this may all differ by chance.
constexpr Index kLeastKeys = 8;
/// Phrases such as job titles or survey answers are categories up to this many.
constexpr Index kMostPhrases = 100;
constexpr Index kSentenceWords = 3;

void insert_up_to_limit(IntegerMap<bool>& set, std::span<const std::size_t> hashes) {
  if (set.size() > kMaxCategories) return;
  for (const std::size_t hash : hashes) set[hash >> 1U] = true;
}

/// Spares most texts the slow reading: only "-infinity" and the markers have letters beside "e".
bool is_plainly_text(std::string_view text) {
  constexpr std::size_t kLongestWord = 9;
  return text.size() > kLongestWord && std::ranges::any_of(text, [](char c) {
           const int lower = c | ' ';
           return lower >= 'a' && lower <= 'z' && lower != 'e';
         });
}

}  // namespace

void CellCounts::add(const CellCounts& more) {
  missing += more.missing;
  numbers += more.numbers;
  dates += more.dates;
  markers += more.markers;
  others += more.others;
  words += more.words;
  date_order.add(more.date_order);
}

void CellSurvey::add(std::string_view text, Index times, const MissingCells& missing) {
  if (missing.contains(text)) {
    counts.missing += times;
    return;
  }
  const CellKind kind = is_plainly_text(text) ? CellKind::text : read_cell(text, {}, missing).kind;
  bool is_value = true;
  if (kind != CellKind::text && kind != CellKind::missing) {
    counts.numbers += times;
  } else if (const std::optional<Date> date = read_date(text)) {
    counts.dates += times;
    counts.date_order.add(*date, text);
  } else {
    is_value = false;
    (kind == CellKind::missing ? counts.markers : counts.others) += times;
    counts.words += times * count_words(text);
  }
  (is_value ? value_hashes : other_hashes).push_back(std::hash<std::string_view>()(text));
}

void CellSurvey::clear() {
  counts = {};
  value_hashes.clear();
  other_hashes.clear();
}

void ColumnSurvey::add(const CellSurvey& part) {
  counts_.add(part.counts);
  insert_up_to_limit(values_, part.value_hashes);
  insert_up_to_limit(others_, part.other_hashes);
}

ColumnType ColumnSurvey::type() const {
  const Index cells = counts_.filled();
  if (2 * counts_.numbers >= cells) return ColumnType::number;
  if (2 * counts_.dates >= cells) return ColumnType::date;
  if (values_.size() > kFewValues && others_.size() <= kFewWords) {
    return counts_.numbers >= counts_.dates ? ColumnType::number : ColumnType::date;
  }
  const bool sentences = counts_.words >= kSentenceWords * cells;
  if (sentences && (distinct() > kMostPhrases || 2 * distinct() > cells)) return ColumnType::text;
  // A column that is mostly missing, such as a cabin's number, tells most by being there at all.
  const Index rows = cells + counts_.missing;
  const bool rarely_repeat =
      distinct() > kMaxCategories || (distinct() >= kLeastKeys && 4 * distinct() > 3 * rows);
  if (!rarely_repeat) return ColumnType::category;
  return 2 * counts_.words >= 3 * cells ? ColumnType::text : ColumnType::key;
}

}  // namespace batchsvm
