// Encodes a table as a model's schema says, a chunk at a time.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/data/tables/table.hpp"

namespace batchsvm {
namespace {

class ChunkEncoder {
 public:
  ChunkEncoder(const Layout& layout, const TablePlan& plan, const Schema& model)
      : layout_(layout), plan_(plan), model_(model), encoder_(model, in_order(), layout.frame) {}

  /// Leaves no encoded rows if the cells are the features as they are.
  void encode(TableChunk& chunk) const {
    chunk.encoded.summary = {};
    chunk.encoded.rows.rows = 0;
    if (!has_missing_number(chunk.cells) && !has_strings_) return;
    std::vector<ColumnCodes> codes(plan_.slots());
    for (Index slot = 0; slot < plan_.slots(); ++slot) {
      const ColumnKind kind = model_.columns[slot].kind();
      if (kind == ColumnKind::category) {
        chunk.spell(slot);
        codes[slot] = {encoder_.match_categories(slot, chunk.find(slot)->texts)};
      } else if (kind == ColumnKind::text) {
        chunk.split_into_words(slot);
        const ChunkWords& words = chunk.find(slot)->words;
        codes[slot] = {encoder_.match_words(slot, words.dictionary.texts()), words.documents()};
      }
    }
    encoder_.encode(chunk.cells.view(plan_.slots()), codes, 0, chunk.encoded);
  }

 private:
  [[nodiscard]] std::vector<Index> in_order() const {
    std::vector<Index> slots(plan_.slots());
    std::iota(slots.begin(), slots.end(), 0);
    return slots;
  }

  /// A model of an array has no fill values.
  [[nodiscard]] bool has_missing_number(const Block& cells) const {
    const auto found = std::ranges::find_if(cells.values, [](double x) { return std::isnan(x); });
    if (found == cells.values.end()) return false;
    if (model_.format == Format::table) return true;
    const Index slot = (found - cells.values.begin()) % plan_.slots();
    layout_.fail(plan_.describe(plan_.positions[slot]) +
                 " has a missing cell, and a model not trained on a table has no value for it");
  }

  const Layout& layout_;
  const TablePlan& plan_;
  const Schema& model_;
  Encoder encoder_;
  bool has_strings_ = std::ranges::count(plan_.columns, Role::string, &PlannedColumn::role) > 0;
};

}  // namespace

ReadSummary apply_schema(Table& table, const ReadOptions& options, const ChunkRequest& request) {
  const TablePlan plan = plan_prediction(table.layout(), options, request);
  const ChunkEncoder encoder(table.layout(), plan, request.schema);
  KnownClasses classes(request.classes, options.multilabel, table.layout().name);
  std::vector<std::string> kept_names;
  kept_names.reserve(plan.kept.size());
  for (const Index position : plan.kept) kept_names.push_back(plan.names[position]);
  ReadSummary summary;
  table.read(
      plan, [&](TableChunk& chunk) { encoder.encode(chunk); },
      [&](TableChunk& chunk, const Table::Locate&) {
        if (chunk.cells.rows == 0) return;
        chunk.encoded.count_in(summary);
        const Block& rows = chunk.encoded.rows.rows > 0 ? chunk.encoded.rows : chunk.cells;
        Chunk labelled = classes.label(rows.view(request.schema.features), chunk.labels);
        labelled.kept_names = kept_names;
        labelled.kept_cells = chunk.kept;
        request.visit(labelled);
      });
  return summary;
}

}  // namespace batchsvm
