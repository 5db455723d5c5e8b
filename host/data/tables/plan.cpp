#include "host/data/tables/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace batchsvm {
namespace {

std::string unnamed(Index position) { return fmt::format("column {}", position + 1); }

}  // namespace

std::string TablePlan::describe(Index position) const {
  const std::string& name = names[position];
  return name == unnamed(position) ? name
                                   : fmt::format("{} ({})", unnamed(position), in_quotes(name));
}

TablePlan empty_plan(const Layout& layout, Index width) {
  TablePlan plan{.columns = std::vector<PlannedColumn>(width)};
  std::unordered_map<std::string_view, int> repeats;
  for (Index i = 0; i < width; ++i) {
    if (i >= std::ssize(layout.columns) || layout.columns[i].name.empty()) {
      plan.names.push_back(unnamed(i));
      continue;
    }
    const std::string& name = layout.columns[i].name;
    const int earlier = repeats[name]++;
    plan.names.push_back(earlier == 0 ? name : fmt::format("{}.{}", name, earlier));
  }
  return plan;
}

std::span<const std::string_view> sample_of(const Layout& layout, Index position) {
  if (position >= std::ssize(layout.columns)) return {};
  return layout.columns[position].cells;
}

ColumnSurvey survey_sample(std::span<const std::string_view> cells, const MissingCells& missing) {
  CellSurvey part;
  for (const std::string_view cell : cells) {
    if (is_utf8(cell)) part.add(cell, 1, missing);  // the parser refuses the others, by line
  }
  ColumnSurvey survey;
  survey.add(part);
  return survey;
}

NumberStyle number_style(const Layout& layout, const TablePlan& plan, const ReadOptions& options) {
  if (options.decimal) return {*options.decimal, true};
  std::vector<std::string_view> cells;
  for (Index i = 0; i < std::ssize(plan.columns); ++i) {
    const Role role = plan.columns[i].role;
    if (role != Role::number && role != Role::target && role != Role::weight) continue;
    std::ranges::copy(sample_of(layout, i), std::back_inserter(cells));
  }
  const auto has_comma = [](auto cell) { return cell.find(',') != std::string_view::npos; };
  return std::ranges::any_of(cells, has_comma) ? guess_number_style(cells, layout.delimiter)
                                               : NumberStyle{};
}

}  // namespace batchsvm
