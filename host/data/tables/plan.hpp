// Decides what each column of a table is for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/data/label_column.hpp"
#include "host/data/tables/column_type.hpp"
#include "host/data/tables/layout.hpp"

namespace batchsvm {

/// A string is a category, a text or a key, and is parsed into a code.
enum class Role : std::uint8_t { unused, number, date, string, label, target, weight, group };

struct PlannedColumn {
  Role role = Role::unused;
  std::int32_t slot = 0;  ///< a feature's place in a parsed row
  DateOrder order = DateOrder::unknown;
};

struct TablePlan {
  NumberStyle style;
  MissingCells missing;
  std::vector<PlannedColumn> columns;
  std::vector<std::string> names;  ///< of each column
  std::vector<Index> positions;    ///< [slots]: each one's column
  std::vector<Index> kept;         ///< columns whose cells are copied
  bool label_lists = false;
  /// In training a cell that does not fit its column is counted, so that one error can name every
  /// such column.
  bool training = false;
  /// A row of empty cells counts, unless it is at the end. Where labels are read it has none.
  bool empty_rows = false;

  [[nodiscard]] Index slots() const { return std::ssize(positions); }
  /// "column 3 ('age')"
  [[nodiscard]] std::string describe(Index position) const;
};

/// Columns with names and no roles. A repeated name gets ".1", ".2", …, as in pandas.
TablePlan empty_plan(const Layout& layout, Index width);

std::span<const std::string_view> sample_of(const Layout& layout, Index position);
ColumnSurvey survey_sample(std::span<const std::string_view> cells, const MissingCells& missing);

/// Only the plan's columns of numbers have a say: a label such as "2,1" has no decimal comma.
NumberStyle number_style(const Layout& layout, const TablePlan& plan, const ReadOptions& options);

/// What is known of the column in a slot.
struct Feature {
  ColumnType type = ColumnType::number;
  bool settled = false;   ///< otherwise the type is a guess from a sample
  bool declared = false;  ///< by the user, so it is never left out as a key
};

struct TrainingPlan {
  TablePlan table;
  Schema schema;                  ///< without its columns
  std::vector<Feature> features;  ///< [slots]
  std::vector<LeftOut> left_out;
  LabelOrigin label;

  /// Also sets how the slot is parsed.
  void set_type(Index slot, ColumnType type);
};

TrainingPlan plan_training(const Layout& layout, const ReadOptions& options);

/// Finds the model's columns, by name or else by position. Slot i is `schema.columns[i]`, or
/// feature i of a model without columns.
TablePlan plan_prediction(const Layout& layout, const ReadOptions& options,
                          const ChunkRequest& request);

}  // namespace batchsvm
