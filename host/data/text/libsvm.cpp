// Reads libsvm text.
#include <fmt/format.h>

#include <algorithm>

#include "host/data/limits.hpp"
#include "host/data/readers.hpp"
#include "host/data/text/libsvm_parser.hpp"
#include "host/data/text/pipeline.hpp"

namespace batchsvm {
namespace {

constexpr std::string_view kNoLabel =
    "the line has no label; if rows may have none or several, add --multilabel";

/// Moves `source` past the header, if there is one.
std::optional<LibsvmHeader> take_header(TextSource& source) {
  const std::optional<LibsvmHeader> header = read_libsvm_header(source.head());
  if (!header) return std::nullopt;
  if (header->columns > kMaxFeatures || header->labels > kMaxLabels) {
    source.fail(fmt::format("line 1: the header is past the limits of {} columns and {} labels",
                            kMaxFeatures, kMaxLabels));
  }
  source.start_at(header->end);
  return header;
}

void check_rows(const TextSource& source, const std::optional<LibsvmHeader>& header, Index rows) {
  if (!header || header->rows == rows) return;
  source.fail(fmt::format("its header promises {} rows, but it has {}", header->rows, rows));
}

/// Rows are kept sparse or dense, whichever is smaller.
void finish_matrix(MatrixBuilder& matrix, const ReadOptions& options, Data& data) {
  const Index cols = data.schema.features;
  const MatrixView x = matrix.view(cols);
  if (sparse_is_smaller(x.rows, cols, x.nonzeros(), x.precision)) return matrix.finish(cols, data);
  MatrixBuilder dense(spill_for(options), x.precision);
  Block block;
  matrix.each_block(cols, true, [&](const MatrixView& part) {
    densify(part, block);
    dense.append(block);
  });
  dense.finish(cols, data);
}

/// A model of an array does not know where another file's indices start. The file shows it with an
/// index of 0, or with one as high as the number of features.
int find_index_base(TextSource& source, const ReadOptions& options, Index features) {
  std::optional<int> base;
  bool any = false;
  LibsvmChunk chunk;
  Index line = source.first_line();
  for (std::string text; !base; line += count_lines(text)) {
    try {
      if (!source.next(text)) break;
      parse_libsvm(text, {.labelled = false}, chunk);
    } catch (const TextError& error) {
      source.fail(error, text, line);
    }
    any = any || !chunk.rows.indices.empty();
    if (chunk.highest + 1 >= features) base = 1;
    if (chunk.lowest < 0) base = 0;
    if (options.progress) options.progress(source.fraction());
  }
  if (!base && any) {
    source.fail(fmt::format(
        "the model was not trained on libsvm text, and no index is 0 or {}, so the indices may "
        "start at 0 or at 1; give --index-base 0 or 1",
        features));
  }
  source.rewind();
  return base.value_or(1);
}

}  // namespace

Data read_libsvm(TextSource& source, const ReadOptions& options) {
  source.read_once();
  const std::optional<LibsvmHeader> header = take_header(source);
  if (header && options.regression) source.fail("its rows have several labels, and no target");
  const LibsvmSyntax syntax{.regression = options.regression,
                            .lists = options.multilabel || header};
  MatrixBuilder matrix(spill_for(options), options.precision);
  LabelColumn labels(options, {source.name() + ": the label"});
  if (header) labels.expect_lists(numbered_labels(header->labels));
  bool lists = syntax.lists;
  Index unlabelled_line = 0;
  std::int32_t lowest = 0;
  std::int32_t highest = -1;
  parse_chunks<LibsvmChunk>(
      source, options,
      [&](std::string_view text, LibsvmChunk& chunk) { parse_libsvm(text, syntax, chunk); },
      [&](LibsvmChunk& chunk, ChunkPlace place) {
        lists = lists || (chunk.first_list != nullptr && !options.multiclass);
        if (lists) labels.expect_lists();
        if (chunk.first_unlabelled != nullptr && unlabelled_line == 0) {
          unlabelled_line = place.line_of(chunk.first_unlabelled);
        }
        labels.append(chunk.labels);
        matrix.append(chunk.rows);
        lowest = std::min(lowest, chunk.lowest);
        highest = std::max(highest, chunk.highest);
      });
  if (unlabelled_line > 0 && !lists) {
    source.fail(fmt::format("line {}: {}", unlabelled_line, kNoLabel));
  }
  const Index rows = matrix.view(0).rows;
  if (rows == 0) source.fail("there are no rows");
  check_rows(source, header, rows);
  if (highest < lowest) source.fail("no row has a feature");
  const bool from_zero = lowest < 0 || (header && highest + 1 < header->columns);
  const int base = options.index_base.value_or(from_zero ? 0 : 1);
  if (base == 1 && lowest < 0) source.fail("it has an index 0, but --index-base is 1");
  if (base == 0) matrix.shift_indices(1);

  const Index cols = std::max<Index>(highest + 2 - base, header ? header->columns : 0);
  Data data{.schema = {.format = Format::libsvm, .features = cols, .index_base = base}};
  labels.finish(data);
  finish_matrix(matrix, options, data);
  labels.attach(data);
  return data;
}

ReadSummary read_libsvm_chunks(TextSource& source, const ReadOptions& options,
                               const ChunkRequest& request) {
  struct ShiftedChunk : LibsvmChunk {
    Index unknown = 0;
  };
  const Schema& model = request.schema;
  const std::optional<LibsvmHeader> header = take_header(source);
  const bool must_look = !options.index_base && model.format == Format::array;
  const int base = must_look ? find_index_base(source, options, model.features)
                             : options.index_base.value_or(model.index_base);
  source.read_once();
  const LibsvmSyntax syntax{request.classes != nullptr, options.regression,
                            options.multilabel || header};
  KnownClasses classes(request.classes, options.multilabel, source.name());
  ReadSummary summary;
  Index rows = 0;
  parse_chunks<ShiftedChunk>(
      source, options,
      [&](std::string_view text, ShiftedChunk& chunk) {
        parse_libsvm(text, syntax, chunk);
        if (must_look && base == 1 && chunk.lowest < 0) {
          source.fail(fmt::format("it has indices of 0 and of {} or more; give --index-base 0 or 1",
                                  model.features));
        }
        chunk.unknown = shift_columns(chunk.rows, 1 - base, model.features);
      },
      [&](ShiftedChunk& chunk, ChunkPlace) {
        if (!options.multilabel && chunk.first_unlabelled != nullptr) {
          throw TextError(chunk.first_unlabelled, "the line has no label");
        }
        if (chunk.unknown > 0 && model.format == Format::table) {
          source.fail(
              fmt::format("it has indices outside {} to {}, the features of the model's table; see "
                          "--index-base",
                          base, model.features - 1 + base));
        }
        summary.unknown_values += chunk.unknown;
        rows += chunk.rows.rows;
        if (chunk.rows.rows == 0) return;
        request.visit(classes.label(chunk.rows.view(model.features), chunk.labels));
      });
  check_rows(source, header, rows);
  return summary;
}

}  // namespace batchsvm
