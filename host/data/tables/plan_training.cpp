// Chooses a training table's label, and guesses its features' types from a sample.
#include <fmt/format.h>

#include <algorithm>

#include "host/data/tables/column_finder.hpp"
#include "host/data/tables/plan.hpp"

namespace batchsvm {
namespace {

/// Why a column is no feature, whatever it holds; or empty.
std::string_view reason_to_leave_out(const Layout& layout, Index position) {
  const std::string name = lower_case(layout.columns[position].name);
  if (name == "id") return "an identifier";
  const bool first_unnamed = layout.header && position == 0 && name.empty();
  if (first_unnamed && layout.columns[0].cells.empty() && !layout.frame) return "empty";
  const bool pandas_index = name == "unnamed: 0" || name.starts_with("unnamed: 0.");
  return first_unnamed || pandas_index ? "a row index" : "";
}

std::string label_advice(const Layout& layout, const TablePlan& plan, Index label) {
  std::vector<std::pair<Index, Index>> by_distinct;
  std::vector<std::string_view> seen;
  for (Index i = 0; i < std::ssize(layout.columns); ++i) {
    seen.clear();
    for (const std::string_view cell : layout.columns[i].cells) {
      if (std::ssize(seen) > kFewValues) break;
      if (!plan.missing.contains(cell) && std::ranges::count(seen, cell) == 0) seen.push_back(cell);
    }
    const Index distinct = std::ssize(seen);
    // The start of a file that is sorted by class shows only one.
    if (i != label && distinct >= (layout.sampled_rows < 64 ? 2 : 1) && distinct <= kFewValues &&
        distinct < layout.sampled_rows) {
      by_distinct.emplace_back(std::max<Index>(2, distinct), i);
    }
  }
  std::ranges::sort(by_distinct);
  std::vector<std::string> likely;
  likely.reserve(by_distinct.size());
  for (const auto& [distinct, i] : by_distinct) {
    likely.push_back(layout.header ? in_quotes(plan.names[i]) : plan.names[i]);
  }
  return "; choose the label with --label" +
         (likely.empty() ? "" : " (these look like labels: " + list_of(likely) + ")");
}

class TrainingPlanner {
 public:
  TrainingPlanner(const Layout& layout, const ReadOptions& options)
      : layout_(layout), options_(options) {
    plan_.table.missing = MissingCells(options.missing);
    plan_.table.label_lists = options.multilabel;
    plan_.table.training = true;
  }

  TrainingPlan plan() {
    mark("--drop", options_.drop);
    mark("--categorical", options_.categorical);
    mark("--numeric", options_.numeric);
    mark("--text", options_.text);
    if (!options_.weight.empty()) {
      plan_.schema.weight = plan_.table.names[reserve("--weight", options_.weight, Role::weight)];
    }
    if (!options_.group.empty()) {
      const Index group = reserve("--group", options_.group, Role::group);
      plan_.left_out.push_back({plan_.table.names[group], "--group"});
    }
    if (!layout_.frame) choose_label();
    for (Index i = 0; i < width_; ++i) {
      if (plan_.table.columns[i].role == Role::unused) add_feature(i);
    }
    if (plan_.table.slots() == 0) layout_.fail("no column is left to learn from");
    plan_.table.style = number_style(layout_, plan_.table, options_);
    return std::move(plan_);
  }

 private:
  void mark(std::string_view flag, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const Index position = finder_.chosen(flag, name);
      std::string_view& earlier = flag_of_[position];
      if (earlier.empty()) earlier = flag;
      if (earlier == flag || earlier == "--drop") continue;
      throw UsageError(
          fmt::format("{} is given to {} and {}", plan_.table.describe(position), earlier, flag));
    }
  }

  Index reserve(std::string_view flag, const std::string& name, Role role) {
    const Index position = finder_.chosen(flag, name);
    if (plan_.table.columns[position].role != Role::unused) {
      throw UsageError(plan_.table.describe(position) + " cannot be both the weight and the group");
    }
    plan_.table.columns[position].role = role;
    return position;
  }

  void choose_label() {
    using Trust = LabelOrigin::Trust;
    TablePlan& table = plan_.table;
    const auto taken = [&](Index i) {
      return flag_of_[i] == "--drop" || flag_of_[i] == "--text" ||
             table.columns[i].role != Role::unused;
    };
    const auto empty = [&](Index i) {
      return std::ranges::all_of(sample_of(layout_, i),
                                 [&](auto cell) { return table.missing.among_numbers(cell); });
    };
    const bool guessed = options_.label.empty();
    Index label = guessed ? width_ - 1 : finder_.chosen("--label", options_.label);
    while (guessed && label > 0 && (taken(label) || empty(label))) --label;
    if (taken(label)) {
      throw UsageError(table.describe(label) +
                       " is the label, so it cannot be dropped, text, a weight or a group");
    }
    table.columns[label].role = options_.regression ? Role::target : Role::label;
    plan_.schema.label = table.names[label];
    plan_.schema.label_position = label;
    plan_.label = {
        fmt::format("{}: {}{}", layout_.name, table.describe(label), guessed ? ", the last," : ""),
        guessed ? Trust::guessed : Trust::chosen, label_advice(layout_, table, label)};
    if (flag_of_[label] == "--categorical" && !guessed) plan_.label.trust = Trust::known_classes;
  }

  void add_feature(Index position) {
    TablePlan& table = plan_.table;
    const std::string_view flag = flag_of_[position];
    const std::optional<ColumnType> given = layout_.columns[position].type;
    const bool declared = !flag.empty() || given == ColumnType::category;
    const std::string_view reason =
        flag == "--drop" ? flag : (declared ? "" : reason_to_leave_out(layout_, position));
    if (!reason.empty()) {
      plan_.left_out.push_back({table.names[position], std::string(reason)});
      return;
    }
    const ColumnSurvey sample = survey_sample(sample_of(layout_, position), table.missing);
    const CellCounts& counts = sample.counts();
    ColumnType type = given.value_or(sample.type());
    if (flag == "--categorical") type = ColumnType::category;
    if (flag == "--text") type = ColumnType::text;
    if (flag == "--numeric" && !given) {
      type = counts.dates > counts.numbers ? ColumnType::date : ColumnType::number;
    }
    const bool ordered = options_.date_order != DateOrder::unknown;
    table.columns[position] = {.slot = static_cast<std::int32_t>(table.slots()),
                               .order = ordered ? options_.date_order : counts.date_order.order()};
    table.positions.push_back(position);
    plan_.features.push_back({.settled = declared || given.has_value(), .declared = declared});
    plan_.set_type(table.slots() - 1, type);
  }

  const Layout& layout_;
  const ReadOptions& options_;
  Index width_ = std::ssize(layout_.columns);
  TrainingPlan plan_{.table = empty_plan(layout_, width_),
                     .schema = {.format = Format::table,
                                .header = layout_.header,
                                .width = width_,
                                .missing = options_.missing}};
  ColumnFinder finder_{layout_, plan_.table.names};
  std::vector<std::string_view> flag_of_ = std::vector<std::string_view>(width_);
};

}  // namespace

TrainingPlan plan_training(const Layout& layout, const ReadOptions& options) {
  if (layout.columns.size() < 2 && !layout.frame) {
    layout.fail("there is only one column; a table needs a label and a feature");
  }
  return TrainingPlanner(layout, options).plan();
}

void TrainingPlan::set_type(Index slot, ColumnType type) {
  features[slot].type = type;
  table.columns[table.positions[slot]].role =
      type == ColumnType::number ? Role::number
                                 : (type == ColumnType::date ? Role::date : Role::string);
}

}  // namespace batchsvm
