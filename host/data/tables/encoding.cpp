#include "host/data/tables/encoding.hpp"

#include <cmath>
#include <unordered_set>

#include "host/data/text/numbers.hpp"

namespace batchsvm {
namespace {

constexpr std::int32_t kFilledCategory = -1;
constexpr std::int32_t kNewCategory = -2;

double mean_of(double sum, Index count) {
  return count > 0 && std::isfinite(sum) ? sum / static_cast<double>(count) : 0;
}

template <class Value>
void refill_values(const MatrixView& x, std::span<const FilledCell> filled,
                   std::span<const Fold> folds, int skip_fold) {
  auto* values = static_cast<Value*>(const_cast<void*>(x.values));
  const auto trains = [&](Index row) {
    return folds.empty() || (folds[row] != kTestFold && folds[row] != skip_fold);
  };
  const auto column = [&](Index i) { return x.sparse() ? x.indices[i] : i % x.cols; };
  std::vector<Index> missing(x.cols);
  for (const FilledCell& cell : filled) {
    values[cell.value] = 0;
    missing[column(cell.value)] += trains(cell.row) ? 1 : 0;
  }
  std::vector<double> sums(x.cols);
  Index rows = 0;
  for (Index row = 0; row < x.rows; ++row) {
    if (!trains(row)) continue;
    ++rows;
    if (x.sparse()) {
      for (Index i = x.offsets[row]; i < x.offsets[row + 1]; ++i) sums[x.indices[i]] += values[i];
    } else {
      for (Index j = 0; j < x.cols; ++j) sums[j] += values[row * x.cols + j];
    }
  }
  for (const FilledCell& cell : filled) {
    const Index j = column(cell.value);
    values[cell.value] = static_cast<Value>(mean_of(sums[j], rows - missing[j]));
  }
}

/// The one category that pandas would read as a missing cell.
std::optional<int> lost_text(const std::vector<std::string>& categories) {
  const auto lost = [](const std::string& text) {
    return text == "None" || MissingCells().contains(text);
  };
  if (std::ranges::count_if(categories, lost) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find_if(categories, lost) - categories.begin());
}

}  // namespace

CellTally::CellTally(Index slots, std::vector<Index> categorical)
    : categorical_(std::move(categorical)),
      sums_(slots),
      missing_(slots),
      least_(slots, INFINITY),
      greatest_(slots, -INFINITY),
      seen_(slots) {}

void CellTally::add(const Block& cells, std::span<const Fold> folds) {
  const Index width = std::ssize(sums_);
  double* sums = sums_.data();
  double* missing = missing_.data();
  double* least = least_.data();
  double* greatest = greatest_.data();
  for (Index i = 0; i < cells.rows; ++i) {
    const double* row = cells.values.data() + i * width;
    if (!folds.empty() && folds[i] == kTestFold) {
      numbers_missing_ |=
          std::any_of(row, row + width, [](double value) { return std::isnan(value); });
      continue;
    }
    ++rows_;
#pragma omp simd
    for (Index slot = 0; slot < width; ++slot) {
      const double value = row[slot];
      sums[slot] += std::isnan(value) ? 0 : value;
      missing[slot] += std::isnan(value) ? 1.0 : 0.0;
      least[slot] = value < least[slot] ? value : least[slot];
      greatest[slot] = value > greatest[slot] ? value : greatest[slot];
    }
    for (const Index slot : categorical_) {
      const auto code = static_cast<std::size_t>(static_cast<Index>(row[slot]));
      if (code >= seen_[slot].size()) seen_[slot].resize(code + 1);
      seen_[slot][code] = true;
    }
  }
  numbers_missing_ |= std::ranges::max(missing_) > 0;
}

double CellTally::mean(Index slot) const { return mean_of(sums_[slot], numbers(slot)); }

std::vector<std::string> CellTally::categories(Index slot,
                                               std::span<const std::string> texts) const {
  std::vector<std::string> found;
  for (std::size_t code = 0; code < seen_[slot].size(); ++code) {
    if (seen_[slot][code]) found.push_back(texts[code]);
  }
  std::ranges::sort(found);
  std::unordered_set<std::string> words;
  std::erase_if(found,
                [&](const auto& text) { return !words.insert(loose_spelling(text)).second; });
  return found;
}

Encoder::Encoder(const Schema& schema, std::span<const Index> slots, bool guess_lost_texts)
    : schema_(schema),
      sparse_(sparse_is_smaller(1, schema.features, std::ssize(slots), Precision::float32)) {
  Index feature = 0;
  for (const Column& column : schema.columns) {
    const Index number = std::ssize(places_);
    places_.push_back({slots[number], feature, column.fill, column.kind()});
    feature += column.features();
    sparse_ |= column.kind() == ColumnKind::text;
    if (!column.categorical) continue;
    // A model that fills with its commonest category was trained when only equal texts matched.
    const bool fills = column.fill != Column::kNoCategory && !column.categories[0].empty();
    Categories categories{NameFinder(column.categories, !fills)};
    categories.of_missing = categories.finder.find("");
    if (guess_lost_texts && column.fill == Column::kNoCategory) {
      categories.of_missing = lost_text(column.categories);
    }
    categories_.emplace(number, std::move(categories));
  }
}

std::vector<std::int32_t> Encoder::match_categories(Index column,
                                                    std::span<const CellText> texts) const {
  const NameFinder& finder = categories_.at(column).finder;
  const std::optional<int> of_missing = categories_.at(column).of_missing;
  const bool fills = places_[column].fill != Column::kNoCategory;
  const auto match = [&](const CellText& cell) -> std::int32_t {
    const bool own_category = of_missing && schema_.columns[column].categories[0].empty();
    if (cell.missing && own_category) return *of_missing;
    if (const std::optional<int> found = finder.find(cell.text)) return *found;
    // "NA" in quotes, where the training file had it bare, is missing after all.
    if (!cell.missing && (schema_.missing || !MissingCells().contains(cell.text))) {
      return kNewCategory;
    }
    return of_missing.value_or(fills ? kFilledCategory : kNewCategory);
  };
  std::vector<std::int32_t> meaning(texts.size());
  std::ranges::transform(texts, meaning.begin(), match);
  return meaning;
}

std::vector<std::int32_t> Encoder::match_words(Index column,
                                               std::span<const std::string> words) const {
  const Vocabulary& vocabulary = *schema_.columns[column].vocabulary;
  std::vector<std::int32_t> meaning(words.size());
  std::ranges::transform(words, meaning.begin(),
                         [&](const std::string& word) { return vocabulary.find(word); });
  return meaning;
}

/// Returns the end of the row's values.
template <class Value>
Index Encoder::encode_row(const Value* cells, std::span<const ColumnCodes> codes, Index document,
                          Index row, Index first_value, EncodedRows& out) const {
  double* values = out.rows.values.data();
  std::int32_t* indices = out.rows.indices.data();
  Index next = first_value;
  for (Index i = 0; i < std::ssize(places_); ++i) {
    const Place& place = places_[i];
    double value = cells[place.slot];
    Index feature = place.feature;
    if (place.kind == ColumnKind::text) {
      const Index count = schema_.columns[i].vocabulary->weigh(
          codes[i].documents[document], codes[i].meaning.data(), indices + next, values + next);
      for (const Index end = next + count; next < end; ++next) indices[next] += feature;
      continue;
    }
    if (place.kind == ColumnKind::category) {
      std::int32_t category = codes[i].meaning[static_cast<Index>(value)];
      if (category == kNewCategory) {
        ++out.summary.unknown_values;
        continue;
      }
      if (category == kFilledCategory) {
        category = static_cast<std::int32_t>(place.fill);
        ++out.summary.cells_filled;
      }
      value = 1;
      feature += category;
    } else if (std::isnan(value)) {
      value = place.fill;
      out.filled.push_back({row, sparse_ ? next : first_value + feature});
      ++out.summary.cells_filled;
    }
    if (sparse_) indices[next] = static_cast<std::int32_t>(feature);
    values[sparse_ ? next++ : first_value + feature] = value;
  }
  return sparse_ ? next : first_value + schema_.features;
}

void Encoder::encode(const MatrixView& cells, std::span<const ColumnCodes> codes,
                     Index first_document, EncodedRows& out) const {
  Index room = cells.rows * (sparse_ ? std::ssize(places_) : schema_.features);
  for (const ColumnCodes& column : codes) {
    const Index* starts = column.documents.starts;
    if (starts != nullptr)
      room += 2 * (starts[first_document + cells.rows] - starts[first_document]);
  }
  Block& rows = out.rows;
  rows.rows = cells.rows;
  if (!sparse_) rows.values.clear();
  rows.values.resize(room);
  rows.indices.resize(sparse_ ? room : 0);
  rows.offsets.resize(sparse_ ? cells.rows + 1 : 0);
  out.filled.clear();
  out.summary = {};
  Index end = 0;
  with_values(cells, [&](const auto* values) {
    for (Index row = 0; row < cells.rows; ++row) {
      end = encode_row(values + row * cells.cols, codes, first_document + row, row, end, out);
      if (sparse_) rows.offsets[row + 1] = end;
    }
  });
  rows.values.resize(end);
  if (sparse_) rows.indices.resize(end);
}

void refill(const MatrixView& x, std::span<const FilledCell> filled, std::span<const Fold> folds,
            int skip_fold) {
  (x.precision == Precision::float32 ? refill_values<float>
                                     : refill_values<double>)(x, filled, folds, skip_fold);
}

}  // namespace batchsvm
