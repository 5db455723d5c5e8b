#include "host/data/tables/chunk.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/data/tables/cells.hpp"

namespace batchsvm {
namespace {

using namespace std::string_view_literals;

/// R writes NA for a missing cell, and "NA" for North America. In quotes these are texts, which
/// keep their opening quote among a chunk's strings.
constexpr std::array kTextInQuotes = {"\"NA"sv, "\"N/A"sv, "\"n/a"sv, "\"NULL"sv, "\"null"sv};

std::string_view marked_if_text(std::string_view cell, const MissingCells& missing) {
  if (cell.size() < 2 || cell.size() > 4 || (cell[0] | ' ') != 'n' || !missing.usual()) return cell;
  const auto* found =
      std::ranges::find(kTextInQuotes, cell, [](auto marked) { return marked.substr(1); });
  return found == kTextInQuotes.end() ? cell : *found;
}

std::string_view unmarked(std::string_view cell) {
  return cell.starts_with('"') && std::ranges::count(kTextInQuotes, cell) > 0 ? cell.substr(1)
                                                                              : cell;
}

TextError cell_error(std::string_view cell, const TablePlan& plan, Index position,
                     std::string_view cause) {
  return {cell.begin(), fmt::format("{}: {} {}", plan.describe(position), in_quotes(cell), cause)};
}

bool is_sentinel(double value, const MissingCells& missing) {
  return std::ranges::count(missing.sentinels(), value) > 0;
}

}  // namespace

void TableChunk::start(const TablePlan& plan, bool escaped) {
  plan_ = &plan;
  escaped_ = escaped;
  columns_.resize(plan.slots());
  for (Index slot = 0; slot < plan.slots(); ++slot) {
    if (plan.columns[plan.positions[slot]].role != Role::number) column(slot);
    if (ChunkColumn* used = find(slot)) {
      used->strings.clear();
      used->survey.clear();
      used->misfit.reset();
      used->texts.clear();
    }
  }
  for (CodedCells* coded : {&label_cells_, &group_cells_}) {
    coded->cells.clear();
    coded->codes.clear();
  }
  labels.clear();
  groups.clear();
  weights.clear();
  kept.clear();
  spelled.clear();
}

ChunkColumn& TableChunk::column(Index slot) {
  if (!columns_[slot]) columns_[slot] = std::make_unique<ChunkColumn>();
  return *columns_[slot];
}

double TableChunk::misfit(std::string_view cell, Index position, std::string_view cause) {
  const PlannedColumn planned = plan_->columns[position];
  const bool feature = planned.role == Role::number || planned.role == Role::date;
  if (!plan_->training || !feature) throw cell_error(cell, *plan_, position, cause);
  ChunkColumn& found = column(planned.slot);
  ++found.survey.counts.others;
  if (!found.misfit) found.misfit = cell_error(cell, *plan_, position, cause);
  return NAN;
}

double TableChunk::number(std::string_view cell, Index position) {
  const TablePlan& plan = *plan_;
  if (cell.empty()) return NAN;
  const Cell read = read_cell(cell, plan.style, plan.missing);
  switch (read.kind) {
    case CellKind::number:
      return read.value;
    case CellKind::missing:
      if (plan.columns[position].role == Role::number && !plan.missing.contains(cell)) {
        ++column(plan.columns[position].slot).survey.counts.markers;
      }
      return NAN;
    case CellKind::infinite:
      return misfit(cell, position, "is not a finite number");
    case CellKind::ambiguous:
      return misfit(cell, position, "is ambiguous; give the decimal mark with --decimal");
    case CellKind::text:
      break;
  }
  require_utf8(cell);
  return misfit(cell, position, "is not a number");
}

double TableChunk::date(std::string_view cell, Index position) {
  const PlannedColumn planned = plan_->columns[position];
  CellCounts& counts = column(planned.slot).survey.counts;
  if (plan_->missing.contains(cell)) return NAN;
  const std::optional<Date> read = read_date(cell);
  if (!read) {
    if (!plan_->missing.among_numbers(cell)) return misfit(cell, position, "is not a date");
    ++counts.markers;
    return NAN;
  }
  counts.date_order.add(*read, cell);
  const double days = read->in_order(planned.order);
  // Training settles the order once it has seen every row.
  if (!std::isnan(days) || plan_->training) return std::isnan(days) ? 0 : days;
  return misfit(cell, position,
                planned.order == DateOrder::unknown
                    ? "may have its day or its month first; give --date-order dmy or mdy"
                    : "has another order of day and month than was expected; check --date-order");
}

void TableChunk::store(std::string_view cell, bool quoted, Index position, double* row) {
  const PlannedColumn planned = plan_->columns[position];
  const auto as_string = [&] { return quoted ? marked_if_text(cell, plan_->missing) : cell; };
  switch (planned.role) {
    case Role::number:
      row[planned.slot] = number(cell, position);
      break;
    case Role::date:
      row[planned.slot] = date(cell, position);
      break;
    case Role::string:
      row[planned.slot] = columns_[planned.slot]->strings.code(as_string());
      break;
    case Role::label:
      label_cells_.add(as_string());
      break;
    case Role::group:
      group_cells_.add(as_string());
      break;
    case Role::target:
      labels.targets.push_back(number(cell, position));
      if (std::isnan(labels.targets.back()) || is_sentinel(labels.targets.back(), plan_->missing)) {
        throw cell_error(cell, *plan_, position,
                         "is missing, and a target must be a finite number");
      }
      break;
    case Role::weight:
      weights.push_back(number(cell, position));
      if (!(weights.back() >= 0)) {
        throw cell_error(cell, *plan_, position, "is not a weight, which is a number of 0 or more");
      }
      break;
    case Role::unused:
      break;
  }
}

void TableChunk::finish(Index rows) {
  const Index slots = plan_->slots();
  cells.rows = rows;
  cells.values.resize(rows * slots);
  for (Index slot = 0; slot < slots && !plan_->missing.sentinels().empty(); ++slot) {
    if (plan_->columns[plan_->positions[slot]].role != Role::number) continue;
    for (Index i = slot; i < rows * slots; i += slots) {
      if (is_sentinel(cells.values[i], plan_->missing)) cells.values[i] = NAN;
    }
  }
  finish_labels();
}

void TableChunk::finish_labels() {
  for (const std::string_view cell : label_cells_.cells.texts()) {
    CellText label = text_of(cell);
    if (label.missing && !plan_->label_lists) {
      throw TextError(cell.begin(),
                      fmt::format("the label is missing ({}){}", in_quotes(cell),
                                  cell.empty() ? "" : "; --missing names the cells that are"));
    }
    labels.texts.push_back(label.missing ? "" : std::move(label.text));
  }
  for (const std::string_view cell : group_cells_.cells.texts()) {
    const CellText group = text_of(cell);
    if (group.missing) {
      throw TextError(cell.begin(), fmt::format("the group is missing ({})", in_quotes(cell)));
    }
    groups.texts.push_back(plain_spelling(group.text));
  }
  labels.codes.swap(label_cells_.codes);
  groups.codes.swap(group_cells_.codes);
}

CellText TableChunk::text_of(std::string_view cell) const {
  const std::string_view bare = unmarked(cell);
  CellText text{cell_text(bare, escaped_)};
  text.missing = bare.size() == cell.size() && plan_->missing.contains(text.text);
  if (!text.missing && !plan_->missing.sentinels().empty()) {
    text.missing = is_sentinel(label_number(text.text).value_or(NAN), plan_->missing);
  }
  return text;
}

std::size_t TableChunk::code_at(Index row, Index slot) const {
  return static_cast<std::size_t>(cells.values[row * plan_->slots() + slot]);
}

void TableChunk::survey(Index slot) {
  ChunkColumn& found = column(slot);
  const std::vector<std::string_view>& strings = found.strings.texts();
  std::vector<Index> times(strings.size());
  for (Index row = 0; row < cells.rows; ++row) ++times[code_at(row, slot)];
  for (std::size_t code = 0; code < strings.size(); ++code) {
    found.survey.add(unmarked(strings[code]), times[code], plan_->missing);
  }
}

void TableChunk::spell(Index slot) {
  ChunkColumn& found = column(slot);
  for (const std::string_view cell : found.strings.texts()) found.texts.push_back(text_of(cell));
}

void TableChunk::split_into_words(Index slot) {
  ChunkColumn& found = column(slot);
  found.words.clear();
  for (Index row = 0; row < cells.rows; ++row) {
    const std::string_view cell = unmarked(found.strings.texts()[code_at(row, slot)]);
    found.words.add_cell(plan_->missing.contains(cell) ? "" : cell);
  }
}

}  // namespace batchsvm
