// Some rows of a table, as parsed cells. Files and frames both fill it, cell by cell.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "host/data/tables/corpus.hpp"
#include "host/data/tables/encoding.hpp"
#include "host/data/tables/plan.hpp"

namespace batchsvm {

/// A column's cells as codes into their distinct texts, which point into the input.
struct CodedCells {
  Dictionary<std::string_view> cells;
  std::vector<std::int32_t> codes;

  void add(std::string_view cell) { codes.push_back(cells.code(cell)); }
};

/// What a chunk holds of a column beside its numbers.
struct ChunkColumn {
  Dictionary<std::string_view> strings;
  CellSurvey survey;                ///< for numbers, only of the cells that are none
  std::optional<TextError> misfit;  ///< the first cell that is no number, or no date
  std::vector<CellText> texts;      ///< of the strings, for categories
  ChunkWords words;                 ///< for text
};

class TableChunk {
 public:
  /// Dense, a value for each slot: a number, NaN for a missing one, or a code into its strings.
  Block cells;
  ChunkLabels labels;
  ChunkLabels groups;
  std::vector<double> weights;
  std::vector<std::string> kept;    ///< [rows × the plan's kept columns]
  std::deque<std::string> spelled;  ///< cells that the input does not hold as text
  EncodedRows encoded;

  /// `escaped` says that the cells to come are a file's, with their quotes doubled.
  void start(const TablePlan& plan, bool escaped);
  /// Takes one cell of `row`, which lies in `cells`. Throws TextError.
  void store(std::string_view cell, bool quoted, Index position, double* row);
  void finish(Index rows);

  /// Null for most columns of numbers.
  [[nodiscard]] ChunkColumn* find(Index slot) const { return columns_[slot].get(); }
  /// For a column of strings, each fills its part of the ChunkColumn. They throw TextError.
  void survey(Index slot);
  void spell(Index slot);
  void split_into_words(Index slot);

 private:
  ChunkColumn& column(Index slot);
  [[nodiscard]] CellText text_of(std::string_view cell) const;
  [[nodiscard]] std::size_t code_at(Index row, Index slot) const;
  double number(std::string_view cell, Index position);
  double date(std::string_view cell, Index position);
  double misfit(std::string_view cell, Index position, std::string_view cause);
  void finish_labels();

  const TablePlan* plan_ = nullptr;
  bool escaped_ = false;
  std::vector<std::unique_ptr<ChunkColumn>> columns_;  ///< [slots]
  CodedCells label_cells_;
  CodedCells group_cells_;
};

}  // namespace batchsvm
