// Reads arrays: in place where a back end can use them as they are, and otherwise by converting.
#include <fmt/format.h>

#include <cmath>

#include "host/data/arrays/array_set.hpp"
#include "host/data/arrays/converted.hpp"
#include "host/data/arrays/label_reader.hpp"
#include "host/data/matrix_builder.hpp"
#include "host/data/readers.hpp"
#include "host/data/tables/vocabulary.hpp"

namespace batchsvm {
namespace {

constexpr Index kLabelBlock = 16384;
/// A chunk is large enough to share among threads, and its scores stay small.
constexpr Index kChunkBytes = 16 * kBlockBytes;
constexpr Index kMostChunkRows = 65536;

/// What the numbers in a converted file's labels stand for.
std::vector<std::string> label_names(const ArraySet& set) {
  if (set.label_sets.empty()) return set.classes;
  std::vector<std::string> lists;
  for (const std::vector<std::int32_t>& labels : set.label_sets) {
    std::string& list = lists.emplace_back();
    for (const std::int32_t label : labels) (list += set.classes[label]) += ',';
  }
  return lists;
}

bool has_lists(const ArraySet& set) { return !set.label_sets.empty() || set.labels[0].cols > 1; }

LabelReader label_reader(const ArraySet& set, const ReadOptions& options) {
  if (has_lists(set) && (options.regression || options.multiclass)) {
    set.labels[0].file.fail("its rows have several labels, where one is needed");
  }
  if (set.has_targets && (options.multilabel || options.multiclass)) {
    set.labels[0].file.fail("it was converted with --regression, and has no classes");
  }
  return {set.labels, label_names(set), options.regression || set.has_targets};
}

void read_labels(const ArraySet& set, const ReadOptions& options, LabelColumn& labels) {
  if (has_lists(set)) {
    labels.expect_lists(set.classes.empty() ? numbered_labels(set.labels[0].cols) : set.classes);
  }
  LabelReader reader = label_reader(set, options);
  LabelReader groups(set.groups, {}, false);
  for (Index first = 0; first < set.rows; first += kLabelBlock) {
    const Index count = std::min(kLabelBlock, set.rows - first);
    labels.append(reader.next(count));
    if (!set.groups.empty()) labels.append_groups(groups.next(count));
  }
}

std::optional<MatrixView> view_in_place(const ArraySet& set, const NpyArray& array) {
  if (set.csr) return set.csr;
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    if (array.is_native('f', value_bytes(precision))) {
      return MatrixView{array.rows, array.cols, precision, array.data};
    }
  }
  return std::nullopt;
}

/// Calls `visit` on all the rows in order: views of about `bytes` bytes, or converted blocks.
void each_part(const ArraySet& set, const ReadOptions& options, Index bytes,
               const std::function<void(const MatrixView&)>& visit) {
  Block block;
  Index done = 0;
  for (const NpyArray& array : set.matrices) {
    const std::optional<MatrixView> whole = view_in_place(set, array);
    const Index rows = whole ? whole->rows : array.rows;
    const Index step = whole
                           ? std::min(kMostChunkRows, 1 + bytes / (1 + whole->bytes() / (rows + 1)))
                           : rows_per_block(array.cols);
    for (Index first = 0; first < rows; first += step) {
      const Index count = std::min(step, rows - first);
      if (whole) {
        visit(whole->slice(first, count));
      } else {
        block.rows = count;
        block.values.resize(count * array.cols);
        array.read_numbers(first, block.values);
        visit(block.view(array.cols));
      }
      set.csr ? release_rows(array.file, set.csr->slice(first, count))
              : array.release_rows(first, count);
      done += count;
      if (options.progress) options.progress(static_cast<double>(done) / set.rows);
    }
  }
}

void attach_matrices(const ArraySet& set, const ReadOptions& options, Data& data) {
  std::optional<Precision> precision = options.precision;
  for (const NpyArray& array : set.matrices) {
    const std::optional<MatrixView> view = view_in_place(set, array);
    if (!view || precision.value_or(view->precision) != view->precision) break;
    precision = view->precision;
    data.source.shards.push_back({.data = {.x = *view}, .mapped = array.file.mapped});
    data.storage.push_back(array.file.owner);
  }
  if (data.source.shards.size() == set.matrices.size()) return;

  MatrixBuilder matrix(spill_for(options), options.precision);
  Block block;
  each_part(set, options, kBlockBytes, [&](const MatrixView& part) {
    copy_rows(part, block);
    matrix.append(block);
  });
  matrix.finish(set.schema.features, data);
}

void read_weights(const NpyArray& array, LabelColumn& labels) {
  std::vector<double> weights;
  for (Index first = 0; first < array.rows; first += std::ssize(weights)) {
    weights.resize(std::min(rows_per_block(1), array.rows - first));
    array.read_numbers(first, weights);
    array.release_rows(first, std::ssize(weights));
    const auto bad =
        std::ranges::find_if(weights, [](double w) { return !(w >= 0) || std::isinf(w); });
    if (bad != weights.end()) {
      array.file.fail(fmt::format("row {}: {} is not a weight, which is a number of 0 or more",
                                  first + (bad - weights.begin()) + 1, *bad));
    }
    labels.append_weights(weights);
  }
}

/// A converted table is already encoded, so it must have been encoded as the model would.
void check_columns(const ArraySet& set, const Schema& model) {
  const auto alike = [&](const Column& a, const Column& b) {
    return a.name == b.name && a.kind() == b.kind() && a.categories == b.categories &&
           (!a.vocabulary || *a.vocabulary == *b.vocabulary) &&
           (a.fill == b.fill || set.summary.cells_filled == 0);
  };
  if (set.schema.format == Format::table && model.format == Format::table &&
      !std::ranges::equal(set.schema.columns, model.columns, alike)) {
    throw InputError(set.name +
                     ": it was converted with other columns, categories, terms or fill values "
                     "than the model has; read the table itself instead");
  }
  const bool may_differ = set.schema.format == Format::libsvm &&
                          (model.format != Format::table || set.schema.features < model.features);
  if (!may_differ && set.schema.features != model.features) {
    throw InputError(fmt::format("{}: the array has {} columns, but the model takes {}", set.name,
                                 set.schema.features, model.features));
  }
}

}  // namespace

Data read_arrays(TextSource* source, const ReadOptions& options) {
  const ArraySet set = open_arrays(source, options, true);
  const bool tested = static_cast<bool>(options.test_folds);
  if (tested && std::ranges::count(set.schema.columns, ColumnKind::text, &Column::kind) > 0) {
    throw InputError(set.name +
                     ": its terms were counted in all its rows, so none can be a test row; read "
                     "the table itself instead");
  }
  if (set.summary.cells_filled > 0 && (tested || options.refillable)) {
    throw InputError(set.name +
                     ": its missing cells were filled from all its rows, so none can be held out; "
                     "read the table itself instead");
  }
  Data data{.schema = set.schema, .summary = set.summary};
  using Trust = LabelOrigin::Trust;
  LabelColumn labels(options, {set.labels[0].file.name + ": the label",
                               set.classes.empty() ? Trust::chosen : Trust::known_classes});
  read_labels(set, options, labels);
  if (set.weights) read_weights(*set.weights, labels);
  labels.finish(data);
  attach_matrices(set, options, data);
  labels.attach(data);
  return data;
}

ReadSummary read_array_chunks(TextSource* source, const ReadOptions& options,
                              const ChunkRequest& request) {
  const Schema& model = request.schema;
  const bool labelled = request.classes != nullptr;
  const ArraySet set = open_arrays(source, options, labelled);
  check_columns(set, model);
  const bool both_indexed = set.schema.format == Format::libsvm && model.format == Format::libsvm;
  const int base =
      options.index_base.value_or(both_indexed ? model.index_base : set.schema.index_base);
  const int shift = set.schema.format == Format::libsvm ? set.schema.index_base - base : 0;
  if (labelled &&
      ((has_lists(set) && !options.multilabel) || (set.has_targets && !options.regression))) {
    set.labels[0].file.fail("it has several labels a row, or targets, but the model has classes");
  }
  LabelReader labels = labelled ? label_reader(set, options) : LabelReader({}, {}, false);
  KnownClasses classes(request.classes, options.multilabel, set.name);
  ReadSummary summary;
  Block block;
  const Index limit = options.memory_limit;
  each_part(set, options, limit > 0 ? std::min(kChunkBytes, limit / 8) : kChunkBytes,
            [&](MatrixView x) {
              if (shift != 0 || x.cols != model.features) {
                x.sparse() ? copy_rows(x, block) : sparsify(x, block);
                summary.unknown_values += shift_columns(block, shift, model.features);
                x = block.view(model.features);
              }
              request.visit(classes.label(x, labels.next(labelled ? x.rows : 0)));
            });
  return summary;
}

}  // namespace batchsvm
