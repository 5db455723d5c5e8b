#include "host/data/tables/layout.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/data/labels.hpp"
#include "host/data/tables/cells.hpp"
#include "host/data/tables/records.hpp"

namespace batchsvm {
namespace {

bool is_number(CellKind kind) { return kind != CellKind::text && kind != CellKind::missing; }
CellKind kind_of(std::string_view cell) {
  return label_number(cell) ? CellKind::number : read_cell(cell, {}).kind;
}

/// Whether the column has numbers in at least half of its cells that are not missing.
bool holds_numbers(std::span<const Record> rows, Index column) {
  Index numbers = 0;
  Index texts = 0;
  for (const Record& row : rows) {
    const CellKind kind = column < row.width ? kind_of(row.cells[column]) : CellKind::missing;
    numbers += is_number(kind) ? 1 : 0;
    texts += kind == CellKind::text ? 1 : 0;
  }
  return numbers > 0 && numbers >= texts;
}

bool all_differ(std::span<const Record> rows, Index column) {
  std::unordered_set<std::string_view> seen;
  return std::ranges::all_of(rows, [&](const Record& row) {
    return column >= row.width || seen.insert(row.cells[column]).second;
  });
}

/// Tells a header from a first row of data.
class HeaderTest {
 public:
  HeaderTest(const ReadOptions& options, const Schema* model)
      : training_(model == nullptr),
        missing_(model != nullptr && !options.missing ? model->missing : options.missing) {
    names_.insert({options.label, options.weight, options.group});
    if (model != nullptr && model->header) {
      names_.insert(model->label);
      inputs_ = model->columns.size();
      for (const Column& column : model->columns) {
        if (!std::ranges::binary_search(column.categories, column.name)) names_.insert(column.name);
      }
    }
  }

  /// `shift` is 1 for a header that lacks a cell for the row names.
  bool operator()(const Record& top, std::span<const Record> rows, Index shift = 0) const {
    if (has_known_names(top)) return true;
    const auto first_rows = rows.first(std::min(rows.size(), kLeadingRecords / 4));
    Index words_over_numbers = 0;
    Index words_unseen_below = 0;
    Index words_seen_below = 0;
    Index words_over_free_text = 0;
    std::vector<double> numbers;
    for (Index i = 0; i < top.width; ++i) {
      const std::string_view cell = top.cells[i];
      const CellKind kind = kind_of(cell);
      if (is_number(kind)) numbers.push_back(read_cell(cell, {}).value);
      if (kind != CellKind::text || missing_.contains(cell)) continue;
      const auto repeats = [&](const Record& row) {
        return i + shift < row.width && row.cells[i + shift] == cell;
      };
      if (holds_numbers(first_rows, i + shift)) {
        ++words_over_numbers;
      } else if (std::ranges::any_of(rows, repeats)) {
        ++words_seen_below;
      } else {
        ++words_unseen_below;
        words_over_free_text += all_differ(first_rows, i + shift) ? 1 : 0;
      }
    }
    if (words_over_numbers > 0 && words_over_numbers >= std::ssize(numbers)) return true;
    if (words_seen_below > 0) return false;
    const Index words = words_over_numbers + (training_ ? words_unseen_below : 0);
    if (numbers.empty()) return words > 0;
    // Every cell of a text is new, so in "0<tab>some text" the text is no sign of a name.
    const bool doubtful = training_ && numbers.size() < 3;
    return numbers_are_names(numbers, words - (doubtful ? words_over_free_text : 0), rows);
  }

 private:
  /// Names that are numbers count only if all are there, since a row may hold some by chance.
  [[nodiscard]] bool has_known_names(const Record& top) const {
    std::unordered_set<std::string_view> found;
    for (const std::string_view cell : top.cells) {
      if (cell.empty() || !names_.contains(cell)) continue;
      if (!label_number(cell)) return true;
      found.insert(cell);
    }
    return inputs_ > 2 && found.size() >= inputs_;
  }

  /// Columns called 0, 1, 2, … by pandas, or by year or wavelength beside a named label.
  static bool numbers_are_names(std::span<const double> numbers, Index words,
                                std::span<const Record> rows) {
    bool counting = true;
    bool steady = true;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      counting = counting && numbers[i] == static_cast<double>(i);
      steady = steady && (i < 2 || (numbers[i] - numbers[i - 1]) * (numbers[1] - numbers[0]) > 0);
    }
    const auto has_fraction = [](const Record& row) {
      return std::ranges::any_of(row.cells, [](std::string_view cell) {
        const double value = read_cell(cell, {}).value;
        return value != std::floor(value);
      });
    };
    const bool many_rows = rows.size() >= kLeastRecords;
    if (counting && (numbers.size() >= 6 || (words > 0 && many_rows))) return true;
    if (counting)
      return numbers.size() >= 3 && many_rows && std::ranges::all_of(rows, has_fraction);
    return steady && numbers.size() >= 4 && words > 0 && many_rows;
  }

  bool training_;
  MissingCells missing_;
  std::size_t inputs_ = 0;
  std::unordered_set<std::string_view> names_;
};

struct Start {
  std::size_t data = 0;  ///< the first record of data
  const Record* header = nullptr;
  Index shift = 0;
};

/// Above data without a header, only what cannot be a row is passed over.
bool is_title(const Record& record, Index cells, bool training) {
  if (record.cells[0].starts_with('#')) return true;
  if (std::ssize(record.cells) >= cells && !(training && record.filled == 1)) return false;
  if (record.filled > std::max<Index>(1, cells / 2)) return false;
  return std::ranges::none_of(record.cells, [](auto cell) { return is_number(kind_of(cell)); });
}

/// Dashes below a header.
bool is_rule(const Record& record) {
  return record.filled > 1 && std::ranges::all_of(record.cells, [](std::string_view cell) {
           return cell.find_first_not_of("-=") == std::string_view::npos;
         });
}

Start find_start(const Records& records, Index cells, const ReadOptions& options,
                 const Schema* model) {
  Index width = 1;
  for (const Record& record : records) {
    if (std::ssize(record.cells) == cells) width = std::max(width, record.width);
  }
  const auto spans_table = [&](const Record& record) {
    return std::ssize(record.cells) >= width && record.filled * 2 > width;
  };
  const auto below = [&](std::size_t i) { return std::span(records).subspan(i + 1); };
  const HeaderTest is_header(options, model);

  std::size_t top = std::ranges::find_if(records, spans_table) - records.begin();
  if (top == records.size()) top = 0;
  // A title or comment may have delimiters in it.
  while (top + 2 < records.size() &&
         (records[top].width != width || records[top].cells[0].starts_with('#')) &&
         records[top + 1].width == width && records[top + 1].filled >= width - 1 &&
         std::ranges::all_of(records[top + 1].cells,
                             [](auto cell) { return !is_number(kind_of(cell)); }) &&
         is_header(records[top + 1], below(top + 1))) {
    ++top;
  }
  if (options.header != false) {
    if (is_header(records[top], below(top))) return {top + 1, &records[top]};
    const Record* above = top > 0 ? &records[top - 1] : nullptr;
    if (above != nullptr && width > 2 && above->filled == width - 1 &&
        std::ssize(above->cells) == width - 1 && is_header(*above, below(top - 1), 1)) {
      return {top, above, 1};
    }
    if (options.header == true) return {top + 1, &records[top]};
  }
  std::size_t data = 0;
  while (data < top && is_title(records[data], cells, model == nullptr)) ++data;
  return {data};
}

/// Orange writes each column's type and role in two more rows below the header.
bool is_orange_header(std::span<const Record> rows) {
  const auto only = [](const Record& row, std::initializer_list<std::string_view> words) {
    return row.filled > 0 && std::ranges::all_of(row.cells, [&](std::string_view cell) {
             return cell.empty() || std::ranges::find(words, cell) != words.end();
           });
  };
  return (rows.size() > 1 && only(rows[1], {"class", "meta", "ignore", "weight"})) ||
         (rows[0].filled > 1 && only(rows[0], {"discrete", "continuous", "string", "time"}));
}

/// For a model of one column of text: whether each line is a cell, whatever marks it has.
bool lines_are_cells(std::string_view text, char delimiter, const Schema& model) {
  const Records records = leading_records(text, delimiter);
  if (records.empty() || delimiter == ' ') return true;
  const auto is_name = [&](std::string_view cell) {
    return lower_case(cell) == lower_case(model.columns[0].name);
  };
  for (const Record& record : records) {
    if (model.header && std::ranges::any_of(record.cells, is_name)) return record.cells.size() == 1;
  }
  const std::string_view first(records[0].begin, records[0].end);
  const bool prose = delimiter != '\t' && std::ranges::count(first, '"') == 0 &&
                     first.find(std::string{delimiter, ' '}) != std::string_view::npos;
  const Commonest commonest = commonest_length(records);
  return prose || commonest.share < 1 || commonest.cells > model.width + 1;
}

char choose_delimiter(std::string_view text, const ReadOptions& options, const Schema* model) {
  if (options.delimiter) return *options.delimiter;
  const char delimiter = guess_delimiter(text);
  const bool only_text = model != nullptr && model->columns.size() == 1 &&
                         model->columns[0].kind() == ColumnKind::text;
  return only_text && lines_are_cells(text, delimiter, *model) ? kNoDelimiter : delimiter;
}

std::vector<ColumnSample> sample_columns(std::span<const Record> rows, Index width) {
  std::vector<ColumnSample> columns(width);
  for (const Record& row : rows) {
    for (Index i = 0; i < std::min(width, row.width); ++i) {
      if (!row.cells[i].empty()) columns[i].cells.push_back(row.cells[i]);
    }
  }
  return columns;
}

void name_columns(const Start& start, std::vector<ColumnSample>& columns) {
  for (Index i = 0; i < start.header->width; ++i) {
    std::string_view cell = start.header->cells[i];
    if (i == 0 && cell.starts_with("# ")) cell.remove_prefix(2);  // as numpy.savetxt writes it
    columns[i + start.shift].name = cell_text(cell);
  }
}

Layout layout_of(TextSource& source, const ReadOptions& options, const Schema* model) {
  const std::string_view text = source.head();
  Layout layout{.name = source.name(), .delimiter = choose_delimiter(text, options, model)};
  Records records = leading_records(text, layout.delimiter);
  if (records.empty()) source.fail("there are no rows");
  const Commonest commonest = commonest_length(records);
  layout.cells = commonest.share > 0.25 ? commonest.cells : 1;
  add_scattered_records(text, layout.delimiter, layout.cells, records);

  const Start start = find_start(records, layout.cells, options, model);
  auto rows = std::span(records).subspan(start.data);
  if (start.header != nullptr && !rows.empty() && is_rule(rows[0])) rows = rows.subspan(1);
  if (rows.empty()) source.fail("there are no rows below the header");
  layout.header = start.header != nullptr;
  layout.sampled_rows = std::ssize(rows);
  if (layout.header && layout.delimiter == '\t' && is_orange_header(rows)) {
    source.fail(
        "this is Orange's format, whose two rows below the header give each column's type and "
        "role; delete those rows, and name the class with --label");
  }

  const Index named = layout.header ? start.header->width + start.shift : 0;
  // Past a header's last cell there is no column, and a row that has one is too long.
  const Index width = layout.header ? std::ssize(start.header->cells) + start.shift : layout.cells;
  layout.columns = sample_columns(rows, std::max(named, std::min(width, layout.cells)));
  while (std::ssize(layout.columns) > named && layout.columns.back().cells.empty()) {
    layout.columns.pop_back();
  }
  if (layout.header) name_columns(start, layout.columns);
  // Rows of empty cells may lie between the header and the first values.
  const char* first = layout.header ? rows.data()[-1].end : rows[0].begin;
  source.start_at(first + (layout.header && first[-1] == '\r' && *first == '\n' ? 1 : 0));
  source.cut_as_table(layout.delimiter);
  return layout;
}

}  // namespace

Layout find_layout(TextSource& source, const ReadOptions& options, const Schema* model) {
  try {
    return layout_of(source, options, model);
  } catch (const TextError& error) {
    source.fail(error, source.head(), 1);
  }
}

}  // namespace batchsvm
