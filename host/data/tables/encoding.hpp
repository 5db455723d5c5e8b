// Fits fill values and categories to the training rows, and turns parsed cells into features.
#pragma once

#include <span>
#include <vector>

#include "host/data/labels.hpp"
#include "host/data/matrix_builder.hpp"
#include "host/data/tables/vocabulary.hpp"

namespace batchsvm {

struct CellText {
  std::string text;
  bool missing = false;
};

/// Sums over the training rows of a table's cells, in which NaN is a missing number.
class CellTally {
 public:
  /// The slots in `categorical` hold codes.
  CellTally(Index slots, std::vector<Index> categorical);

  /// `folds` is empty, or has one for each row.
  void add(const Block& cells, std::span<const Fold> folds);

  /// The cells of this slot, in the training rows, that are not missing.
  [[nodiscard]] Index numbers(Index slot) const {
    return rows_ - static_cast<Index>(missing_[slot]);
  }
  [[nodiscard]] double mean(Index slot) const;
  /// From the least number to the greatest.
  [[nodiscard]] double range(Index slot) const { return greatest_[slot] - least_[slot]; }
  /// The texts that training rows have, sorted, with the first of each loose_spelling. The slot's
  /// codes index `texts`.
  [[nodiscard]] std::vector<std::string> categories(Index slot,
                                                    std::span<const std::string> texts) const;
  /// Whether any row, training or not, lacked a number.
  [[nodiscard]] bool numbers_missing() const { return numbers_missing_; }

 private:
  std::vector<Index> categorical_;
  std::vector<double> sums_;
  std::vector<double> missing_;
  std::vector<double> least_;
  std::vector<double> greatest_;
  std::vector<std::vector<bool>> seen_;  ///< [slots][codes]
  Index rows_ = 0;
  bool numbers_missing_ = false;
};

/// A number that was filled in.
struct FilledCell {
  Index row;
  Index value;  ///< its place among the matrix's values
};

struct alignas(128) EncodedRows {  // threads write to neighbours
  Block rows;
  std::vector<FilledCell> filled;  ///< counted from the start of `rows`
  ReadSummary summary;

  /// Adds the counts to `total`.
  void count_in(ReadSummary& total) const {
    total.cells_filled += summary.cells_filled;
    total.unknown_values += summary.unknown_values;
  }
};

/// What the codes in some cells of one column stand for.
struct ColumnCodes {
  std::vector<std::int32_t> meaning;  ///< from Encoder::match_categories or match_words
  Documents documents;                ///< for text, from the first row of the cells on
};

/// Any number of threads may use one.
class Encoder {
 public:
  /// `slots` gives each of the schema's columns its place in a row of cells. `guess_lost_texts`
  /// is for frames: pandas reads a category such as "NA" or "None" as a missing cell.
  Encoder(const Schema& schema, std::span<const Index> slots, bool guess_lost_texts = false);

  [[nodiscard]] std::vector<std::int32_t> match_categories(Index column,
                                                           std::span<const CellText> texts) const;
  [[nodiscard]] std::vector<std::int32_t> match_words(Index column,
                                                      std::span<const std::string> words) const;

  /// Dense, or CSR if that is smaller. `codes` has one for each column, whose documents are read
  /// from `first_document` on.
  void encode(const MatrixView& cells, std::span<const ColumnCodes> codes, Index first_document,
              EncodedRows& out) const;

 private:
  struct Place {
    Index slot;
    Index feature;  ///< the first of the column's
    double fill;
    ColumnKind kind;
  };
  struct Categories {
    NameFinder finder;
    std::optional<int> of_missing;
  };

  template <class Value>
  Index encode_row(const Value* cells, std::span<const ColumnCodes> codes, Index document,
                   Index row, Index first_value, EncodedRows& out) const;

  const Schema& schema_;
  bool sparse_;
  std::vector<Place> places_;
  std::unordered_map<Index, Categories> categories_;  ///< by column
};

/// Sets each filled cell of `x`, in place, to its column's mean over the cells that were there in
/// the rows outside kTestFold and `skip_fold`.
void refill(const MatrixView& x, std::span<const FilledCell> filled, std::span<const Fold> folds,
            int skip_fold);

}  // namespace batchsvm
