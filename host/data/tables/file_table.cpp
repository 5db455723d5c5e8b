// Parses the rows of a table in a file.
#include <fmt/format.h>

#include "host/data/readers.hpp"
#include "host/data/tables/cells.hpp"
#include "host/data/tables/table.hpp"
#include "host/data/text/pipeline.hpp"

namespace batchsvm {
namespace {

[[noreturn, gnu::noinline]] void refuse_length(const char* record, Index cells,
                                               const TablePlan& plan) {
  const Index width = std::ssize(plan.columns);
  const std::string which = cells < width ? plan.describe(cells) + " is absent"
                                          : fmt::format("column {} is extra", cells);
  throw TextError(record, fmt::format("{}: the row has {} cells, and the table {} columns", which,
                                      cells, width));
}

/// Reads cells into `out` for as long as `parse` takes them, and returns the rest of `out`.
template <class Parse>
std::span<double> read_while(CellCursor& cursor, std::span<double> out, Parse parse) {
  double* next = out.data();
  for (double* last = next + out.size(); next < last && cursor.in_record; ++next) {
    const char* cell = cursor.at;
    if (*cell == ' ') ++cell;
    const char* stop = cursor.stops.peek(cell);
    if (!parse(cell, stop, *next)) break;
    cursor.pass(stop);
  }
  return out.subspan(next - out.data());
}

/// The hot loop: reads a run of bare numbers, and returns how many there were.
[[gnu::noinline, gnu::flatten]] Index read_numbers(CellCursor& shared, char decimal,
                                                   std::span<double> out) {
  CellCursor cursor = shared;  // a copy stays in registers
  const char* end = cursor.end;
  auto rest = read_while(cursor, out, [=](const char* cell, const char* stop, double& value) {
    return parse_short_integer(cell, stop, end, value);
  });
  rest = read_while(cursor, rest, [=](const char* cell, const char* stop, double& value) {
    return parse_leading(cell, end, decimal, value) == stop ||
           parse_plain(cell, end, decimal, value) == stop;
  });
  shared = cursor;
  return std::ssize(out) - std::ssize(rest);
}

/// For each column, how many columns from it on are numbers in consecutive slots.
std::vector<Index> number_runs(std::span<const PlannedColumn> columns) {
  std::vector<Index> runs(columns.size() + 1);
  for (Index i = std::ssize(columns) - 1; i >= 0; --i) {
    if (columns[i].role != Role::number) continue;
    const bool joins = runs[i + 1] > 0 && columns[i + 1].slot == columns[i].slot + 1;
    runs[i] = joins ? runs[i + 1] + 1 : 1;
  }
  return runs;
}

[[noreturn, gnu::noinline]] void refuse_quote(const char* quote, const TablePlan& plan,
                                              Index position) {
  throw TextError(quote,
                  plan.describe(position) + ": the quote is not closed at the end of the cell");
}

/// Parses the record at `cursor` into `row`.
[[gnu::always_inline]] inline void parse_record(CellCursor& cursor, const TablePlan& plan,
                                                std::span<const Index> runs, double* row,
                                                TableChunk& chunk) {
  // Between commas, a decimal comma can only stand in quotes. A digit is never taken for a mark.
  const char decimal = plan.style.decimal == cursor.delimiter ? '0' : plan.style.decimal;
  const Index width = std::ssize(plan.columns);
  const char* record = cursor.at;
  for (Index position = 0; position < width; ++position) {
    if (const Index run = runs[position]; run > 0) {
      double* first = row + plan.columns[position].slot;
      position += read_numbers(cursor, decimal, {first, first + run});
      if (position == width) break;
    }
    if (!cursor.in_record) refuse_length(record, position, plan);
    const std::string_view cell = cursor.next_cell();
    if (cursor.bad_quote != nullptr) refuse_quote(cursor.bad_quote, plan, position);
    if (cell.empty() && cursor.delimiter == ' ' && is_line_end(*cell.data())) {
      refuse_length(record, position, plan);
    }
    chunk.store(cell, cursor.quoted, position, row);
  }
  for (Index cells = width + 1; cursor.in_record; ++cells) {
    if (!cursor.next_cell().empty()) refuse_length(record, cells, plan);
  }
}

/// The lines of `gap`, which has no value, that are rows of empty cells and not just blank.
std::vector<const char*> empty_rows(std::string_view gap, char delimiter, Index width) {
  std::vector<const char*> rows;
  while (!gap.empty()) {
    const std::string_view line = gap.substr(0, gap.find_first_of("\r\n"));
    const bool has_cells = delimiter != ' ' && line.find(delimiter) != std::string_view::npos;
    if (has_cells || width == 1) rows.push_back(line.data());
    gap.remove_prefix(line.size() + (gap.substr(line.size()).starts_with("\r\n") ? 2 : 1));
  }
  return rows;
}

void keep_cells(const char* record, const CellCursor& within, const TablePlan& plan,
                TableChunk& chunk) {
  CellCursor cursor{record, within.end, within.delimiter};
  cursor.in_record = true;
  const std::size_t first = chunk.kept.size();
  chunk.kept.resize(first + plan.kept.size());
  for (Index position = 0, last = std::ranges::max(plan.kept); position <= last; ++position) {
    const std::string_view cell = cursor.next_cell();
    for (std::size_t i = 0; i < plan.kept.size(); ++i) {
      if (plan.kept[i] == position) chunk.kept[first + i] = cell_text(cell, cursor.quoted);
    }
  }
}

/// `text` ends in a line end.
void parse_table(std::string_view text, char delimiter, const TablePlan& plan, TableChunk& chunk) {
  chunk.start(plan, true);
  const Index width = std::ssize(plan.columns);
  const Index slots = plan.slots();
  const std::vector<Index> runs = number_runs(plan.columns);
  std::vector<double>& values = chunk.cells.values;
  Index rows = 0;
  const auto new_row = [&] {
    if (std::ssize(values) < (rows + 1) * slots) values.resize((rows * 2 + 1) * slots);
    return values.data() + rows++ * slots;
  };
  CellCursor cursor{text.begin(), text.end(), delimiter};
  for (const char* gap = cursor.at; cursor.next_record(); gap = cursor.at) {
    const char* record = cursor.at;
    if (gap > text.begin() && gap[-1] == '\r' && *gap == '\n') ++gap;
    if (gap < record && plan.empty_rows) [[unlikely]] {
      for (const char* empty : empty_rows({gap, record}, delimiter, width)) {
        double* row = new_row();
        for (const Index position : plan.positions)
          chunk.store({empty, empty}, false, position, row);
        chunk.kept.resize(chunk.kept.size() + plan.kept.size());
      }
    }
    parse_record(cursor, plan, runs, new_row(), chunk);
    if (!plan.kept.empty()) keep_cells(record, cursor, plan, chunk);
  }
  chunk.finish(rows);
}

class FileTable : public Table {
 public:
  FileTable(TextSource& source, const ReadOptions& options, const Schema* model)
      : source_(source), options_(options), layout_(find_layout(source, options, model)) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const TablePlan& plan, const Digest& digest, const Collect& collect) override {
    source_.rewind();
    parse_chunks<TableChunk>(
        source_, options_,
        [&](std::string_view text, TableChunk& chunk) {
          parse_table(text, layout_.delimiter, plan, chunk);
          digest(chunk);
        },
        [&](TableChunk& chunk, ChunkPlace place) {
          collect(chunk, [&](const TextError& error) {
            return fmt::format("line {}: {}", place.line_of(error.where), error.what());
          });
        });
  }

 private:
  TextSource& source_;
  const ReadOptions& options_;
  Layout layout_;
};

}  // namespace

Data read_table(TextSource& source, const ReadOptions& options) {
  FileTable table(source, options, nullptr);
  return fit_table(table, options);
}

ReadSummary read_table_chunks(TextSource& source, const ReadOptions& options,
                              const ChunkRequest& request) {
  source.read_once();
  FileTable table(source, options, &request.schema);
  return apply_schema(table, options, request);
}

}  // namespace batchsvm
