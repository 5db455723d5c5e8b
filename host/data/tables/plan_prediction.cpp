// Finds a model's columns in a table.
#include <fmt/format.h>

#include <algorithm>

#include "host/data/tables/column_finder.hpp"
#include "host/data/tables/plan.hpp"

namespace batchsvm {
namespace {

/// Where the model's columns and its label are, in a table whose names are of no use.
std::vector<Index> by_position(const Schema& model, Index width, std::optional<Index>& label) {
  const bool named = !model.columns.empty();
  const Index inputs = named ? std::ssize(model.columns) : model.features;
  // A model of a frame had no label among its columns; a file may add one at the end.
  const bool had_label = model.label_position >= 0;
  const Index label_position = had_label ? model.label_position : model.width;
  const Index full_width = model.width + (had_label ? 0 : 1);
  const bool as_trained = named && width == full_width;
  const bool without_label = named && width == full_width - 1 && !label;
  if (!label && !without_label) {
    if (as_trained) label = label_position;
    if (!as_trained && width == inputs + 1) label = inputs;
  }
  const bool same_columns = without_label || (as_trained && label == label_position);
  if (!same_columns && width != inputs + (label ? 1 : 0)) return {};
  std::vector<Index> positions(inputs);
  for (Index i = 0; i < inputs; ++i) {
    if (same_columns) {
      const Index trained = model.columns[i].position;
      positions[i] = without_label && trained > label_position ? trained - 1 : trained;
    } else {
      positions[i] = label && i >= *label ? i + 1 : i;
    }
  }
  return positions;
}

std::vector<Index> by_name(const Layout& layout, ColumnFinder& finder, const Schema& model) {
  std::vector<Index> positions;
  std::vector<std::string> absent;
  for (const Column& column : model.columns) {
    const std::optional<Index> position = finder.named(column.name);
    positions.push_back(position.value_or(0));
    if (!position) absent.push_back(in_quotes(column.name));
  }
  if (!absent.empty()) {
    layout.fail(fmt::format("the model needs the column{} {}, which the table lacks",
                            absent.size() > 1 ? "s" : "", list_of(absent)));
  }
  return positions;
}

/// Empty cells at the end of every row are padding, unless there are too few rows to tell.
Index width_for(const Layout& layout, const Schema& model) {
  const Index trimmed = std::ssize(layout.columns);
  const bool cells_fit = layout.cells == model.width || layout.cells == model.width - 1 ||
                         layout.cells == std::ssize(model.columns);
  const bool trimmed_fits =
      trimmed == model.width || (trimmed == model.width - 1 && layout.sampled_rows > 4);
  return !layout.header && cells_fit && !trimmed_fits ? layout.cells : trimmed;
}

/// A spreadsheet may have saved the dates in another order than the training file had.
DateOrder date_order(const Layout& layout, const TablePlan& plan, Index position,
                     const ReadOptions& options, DateOrder trained) {
  if (options.date_order != DateOrder::unknown) return options.date_order;
  const DateOrder shown =
      survey_sample(sample_of(layout, position), plan.missing).counts().date_order.order();
  return shown != DateOrder::unknown ? shown : trained;
}

}  // namespace

TablePlan plan_prediction(const Layout& layout, const ReadOptions& options,
                          const ChunkRequest& request) {
  const Schema& model = request.schema;
  const bool labelled = request.classes != nullptr;
  const Index width = width_for(layout, model);
  TablePlan plan = empty_plan(layout, width);
  plan.missing = MissingCells(options.missing ? options.missing : model.missing);
  plan.label_lists = options.multilabel;
  plan.empty_rows = !labelled;
  ColumnFinder finder(layout, plan.names);
  for (const std::string& name : request.keep) plan.kept.push_back(finder.chosen("--keep", name));
  std::optional<Index> label;
  if (!options.label.empty()) label = finder.chosen("--label", options.label);

  if (layout.header && model.header) {
    plan.positions = by_name(layout, finder, model);
    if (!label && !model.label.empty()) label = finder.named(model.label);
    const bool last_unused = std::ranges::count(plan.positions, width - 1) == 0;
    if (!label && model.label.empty() && last_unused) label = width - 1;
  } else {
    plan.positions = by_position(model, width, label);
  }
  if (plan.positions.empty()) {
    const Index inputs = model.width - (model.label_position >= 0 ? 1 : 0);
    layout.fail(fmt::format(
        "the table has {} columns, but the model takes {} and a label, and no names match them up",
        width, model.columns.empty() ? model.features : inputs));
  }
  if (labelled && !label) {
    layout.fail(fmt::format("the table lacks the label column{}; name it with --label",
                            model.label.empty() ? "" : " " + in_quotes(model.label)));
  }
  if (labelled) plan.columns[*label].role = options.regression ? Role::target : Role::label;
  for (std::int32_t slot = 0; slot < plan.slots(); ++slot) {
    const Index position = plan.positions[slot];
    PlannedColumn& planned = plan.columns[position];
    if (planned.role != Role::unused) {
      layout.fail(plan.describe(position) + " would have to serve twice");
    }
    const ColumnKind kind = model.columns.empty() ? ColumnKind::number : model.columns[slot].kind();
    planned = {kind == ColumnKind::number ? Role::number : Role::string, slot};
    if (kind != ColumnKind::date) continue;
    planned = {Role::date, slot,
               date_order(layout, plan, position, options, *model.columns[slot].dates)};
  }
  plan.style = number_style(layout, plan, options);
  return plan;
}

}  // namespace batchsvm
