#include "host/data/tables/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "host/data/limits.hpp"
#include "host/data/tables/cells.hpp"

namespace batchsvm {
namespace {

constexpr Index kSampleCells = 8192;

Record split_record(CellCursor& cursor) {
  Record record{.begin = cursor.at};
  while (cursor.in_record) {
    if (std::ssize(record.cells) > kMaxTableColumns) {
      throw TextError(record.begin,
                      fmt::format("there are more columns than the limit of {}", kMaxTableColumns));
    }
    record.cells.push_back(cursor.next_cell());
    if (record.cells.back().empty()) continue;
    ++record.filled;
    record.width = std::ssize(record.cells);
  }
  if (cursor.delimiter == ' ') record.cells.resize(record.width);
  record.end = cursor.at;
  return record;
}

}  // namespace

Records leading_records(std::string_view text, char delimiter) {
  Records records;
  Index cells = 0;
  CellCursor cursor{text.begin(), text.end(), delimiter};
  while (records.size() < kLeadingRecords && cursor.next_record()) {
    records.push_back(split_record(cursor));
    cells += std::min(std::ssize(records.back().cells), kSampleCells / Index{kLeastRecords});
    if (cells >= kSampleCells) break;
  }
  return records;
}

void add_scattered_records(std::string_view text, char delimiter, Index cells, Records& records) {
  const char* from = records.back().end;
  const Index stride = (text.end() - from) / (1 + kSampleCells / 2 / cells);
  while (from < text.end()) {
    CellCursor cursor{from, text.end(), delimiter};
    if (!cursor.next_record()) return;
    Record record = split_record(cursor);
    const char* jump = from + std::min(stride, text.end() - from);
    from = std::find_if(std::max(jump, record.end - 1), text.end(), is_line_end);
    if (from < text.end()) ++from;
    if (std::ssize(record.cells) == cells && cursor.bad_quote == nullptr) {
      records.push_back(std::move(record));
    }
  }
}

Commonest commonest_length(const Records& records) {
  std::map<Index, Index> counts;
  Commonest best;
  for (const Record& record : records) {
    const Index cells = std::ssize(record.cells);
    const double share = static_cast<double>(++counts[cells]) / records.size();
    if (cells > 1 && share >= best.share) best = {cells, share};
  }
  return best;
}

char guess_delimiter(std::string_view text) {
  // Of two that fit, the rarer in text wins: "1,5;2,5" has decimal commas.
  char best = ',';
  double best_share = 0.25;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    const double share = commonest_length(leading_records(text, delimiter)).share;
    if (share > best_share) {
      best = delimiter;
      best_share = share;
    }
  }
  const bool spaces =
      best_share == 0.25 && commonest_length(leading_records(text, ' ')).share > 0.5;
  return spaces ? ' ' : best;
}

}  // namespace batchsvm
