// All the cells of a training table, parsed under types that the whole table bears out.
#pragma once

#include <map>
#include <memory>

#include "host/data/tables/table.hpp"

namespace batchsvm {

/// What a pass over the table found in a column, beside its numbers.
struct ParsedColumn {
  ColumnSurvey survey;
  std::string misfit;  ///< the first cell that does not fit the type, with its line
  /// What the codes of a category stand for, with "" for a missing cell.
  Dictionary<std::string> categories;
  std::unique_ptr<Corpus> corpus;
};

struct ParsedTable {
  ParsedTable(const TrainingPlan& plan, const ReadOptions& options);

  MatrixBuilder cells;  ///< dense, [rows × slots]
  LabelColumn labels;
  CellTally tally;                        ///< of all the rows
  std::map<Index, ParsedColumn> columns;  ///< by slot; most columns of numbers have none
};

/// Parses the table under the plan's types, which come from a sample. If the whole of a column
/// calls for another, it changes the plan and reads again. One error names every unusable column.
std::unique_ptr<ParsedTable> parse_whole_table(Table& table, TrainingPlan& plan,
                                               const ReadOptions& options);

CellTally empty_tally(const TrainingPlan& plan);

}  // namespace batchsvm
