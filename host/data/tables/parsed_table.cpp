#include "host/data/tables/parsed_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace batchsvm {
namespace {

constexpr std::size_t kProblemsShown = 20;

bool holds_strings(ColumnType type) {
  return type != ColumnType::number && type != ColumnType::date;
}

class Pass {
 public:
  Pass(Table& table, const TrainingPlan& plan, const ReadOptions& options)
      : table_(table),
        plan_(plan),
        options_(options),
        parsed_(std::make_unique<ParsedTable>(plan, options)) {}

  std::unique_ptr<ParsedTable> run() {
    table_.read(
        plan_.table, [&](TableChunk& chunk) { digest(chunk); },
        [&](TableChunk& chunk, const Table::Locate& locate) { collect(chunk, locate); });
    return std::move(parsed_);
  }

 private:
  void digest(TableChunk& chunk) const {
    for (Index slot = 0; slot < plan_.table.slots(); ++slot) {
      const Feature feature = plan_.features[slot];
      if (holds_strings(feature.type) && !feature.settled) chunk.survey(slot);
      if (feature.type == ColumnType::text) chunk.split_into_words(slot);
      if (feature.type != ColumnType::category) continue;
      chunk.spell(slot);
      for (CellText& cell : chunk.find(slot)->texts) {
        cell.text = cell.missing ? "" : plain_spelling(cell.text);
      }
    }
  }

  void collect(TableChunk& chunk, const Table::Locate& locate) {
    parsed_->labels.append(chunk.labels);
    parsed_->labels.append_weights(chunk.weights);
    parsed_->labels.append_groups(chunk.groups);
    for (Index slot = 0; slot < plan_.table.slots(); ++slot) {
      ChunkColumn* part = chunk.find(slot);
      if (part == nullptr) continue;
      ParsedColumn& column = parsed_->columns[slot];
      column.survey.add(part->survey);
      if (part->misfit && column.misfit.empty()) column.misfit = locate(*part->misfit);
      if (plan_.features[slot].type == ColumnType::category) recode(chunk, slot, column);
      if (plan_.features[slot].type == ColumnType::text) add_words(part->words, slot, column);
    }
    parsed_->tally.add(chunk.cells, {});
    parsed_->cells.append(chunk.cells);
  }

  /// From the chunk's own codes to the table's. Past the limit the column is no category.
  void recode(TableChunk& chunk, Index slot, ParsedColumn& column) const {
    std::vector<double> new_code;
    const auto full = [&] { return std::ssize(column.categories.texts()) > kMaxCategories + 1; };
    for (const CellText& cell : chunk.find(slot)->texts) {
      new_code.push_back(full() ? 0 : column.categories.code(cell.text));
    }
    if (full() && plan_.features[slot].settled) {
      refuse(slot, fmt::format("{} distinct texts, the limit on categories", kMaxCategories));
    }
    std::vector<double>& values = chunk.cells.values;
    for (Index i = slot; i < std::ssize(values); i += plan_.table.slots()) {
      values[i] = new_code[static_cast<Index>(values[i])];
    }
  }

  void add_words(ChunkWords& words, Index slot, ParsedColumn& column) const {
    if (!column.corpus) column.corpus = std::make_unique<Corpus>(spill_for(options_));
    column.corpus->append(words);
    if (std::ssize(column.corpus->words()) <= kMaxWords) return;
    refuse(slot, fmt::format("{} distinct words, the limit for text", kMaxWords));
  }

  [[noreturn]] void refuse(Index slot, const std::string& limit) const {
    table_.layout().fail(fmt::format("{} has more than {}; leave it out with --drop",
                                     plan_.table.describe(plan_.table.positions[slot]), limit));
  }

  Table& table_;
  const TrainingPlan& plan_;
  const ReadOptions& options_;
  std::unique_ptr<ParsedTable> parsed_;
};

/// Holds the plan against what a pass found.
class Review {
 public:
  Review(TrainingPlan& plan, const ParsedTable& parsed, const ReadOptions& options)
      : plan_(plan), options_(options) {
    for (const auto& [slot, column] : parsed.columns) {
      if (!settle_type(slot, column, parsed.tally.numbers(slot))) {
        read_again_ = true;
        continue;
      }
      if (plan.features[slot].type == ColumnType::date) settle_order(slot, column);
      if (!column.misfit.empty()) problems_.push_back(column.misfit);
      misfits_ = misfits_ || !column.misfit.empty();
    }
  }

  [[nodiscard]] bool read_again() const { return read_again_; }

  void refuse_problems(const Layout& layout) const {
    if (problems_.empty()) return;
    const std::size_t shown = std::min(problems_.size(), kProblemsShown);
    std::string message = fmt::format("{}", fmt::join(std::span(problems_).first(shown), "; "));
    if (shown < problems_.size()) message += fmt::format("; and {} more", problems_.size() - shown);
    if (misfits_) {
      message += layout.frame ? "; correct such cells, or make the column a category"
                              : "; correct such cells, name them with --missing, or give the "
                                "column to --categorical or --drop";
    }
    layout.fail(message);
  }

 private:
  /// False if the slot must be parsed again. `values` cells were read as numbers or dates.
  bool settle_type(Index slot, const ParsedColumn& column, Index values) {
    Feature& feature = plan_.features[slot];
    if (feature.settled) return true;
    const ColumnType guess = feature.type;
    if (!holds_strings(guess)) {
      // With half of its cells, the rule needs no more; otherwise it needs the distinct ones.
      feature.settled = values >= column.survey.counts().filled();
      if (!feature.settled) plan_.set_type(slot, ColumnType::key);
      return feature.settled;
    }
    feature.settled = true;
    plan_.set_type(slot, column.survey.type());
    if (options_.date_order == DateOrder::unknown) {
      planned(slot).order = column.survey.counts().date_order.order();
    }
    return feature.type == guess || feature.type == ColumnType::key;
  }

  void settle_order(Index slot, const ParsedColumn& column) {
    const DateEvidence& evidence = column.survey.counts().date_order;
    const DateOrder given = options_.date_order;
    const DateOrder order = given != DateOrder::unknown ? given : evidence.order();
    const std::string& against =
        order == DateOrder::day_first ? evidence.month_first : evidence.day_first;
    if (given != DateOrder::unknown && !against.empty()) {
      problems_.push_back(fmt::format("{} has {}, which is no date in the order of --date-order",
                                      describe(slot), in_quotes(against)));
    } else if (!against.empty()) {
      problems_.push_back(fmt::format("{} has the day first in {}, and the month first in {}",
                                      describe(slot), in_quotes(evidence.day_first),
                                      in_quotes(evidence.month_first)));
    } else if (order == DateOrder::unknown && !evidence.either.empty()) {
      problems_.push_back(fmt::format(
          "{} has dates such as {}, and none shows whether the day or the month is first; give "
          "--date-order dmy or mdy",
          describe(slot), in_quotes(evidence.either)));
    } else if (order != planned(slot).order) {
      planned(slot).order = order;
      read_again_ = true;
    }
  }

  PlannedColumn& planned(Index slot) { return plan_.table.columns[plan_.table.positions[slot]]; }
  [[nodiscard]] std::string describe(Index slot) const {
    return plan_.table.describe(plan_.table.positions[slot]);
  }

  TrainingPlan& plan_;
  const ReadOptions& options_;
  bool read_again_ = false;
  bool misfits_ = false;
  std::vector<std::string> problems_;
};

}  // namespace

CellTally empty_tally(const TrainingPlan& plan) {
  std::vector<Index> categorical;
  for (Index slot = 0; slot < plan.table.slots(); ++slot) {
    if (plan.features[slot].type == ColumnType::category) categorical.push_back(slot);
  }
  return {plan.table.slots(), std::move(categorical)};
}

ParsedTable::ParsedTable(const TrainingPlan& plan, const ReadOptions& options)
    : cells(spill_for(options), options.precision),
      labels(options, plan.label),
      tally(empty_tally(plan)) {}

std::unique_ptr<ParsedTable> parse_whole_table(Table& table, TrainingPlan& plan,
                                               const ReadOptions& options) {
  // A column goes from a wrong guess, through a survey, to its type and its order of dates.
  constexpr int kMostPasses = 4;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    std::unique_ptr<ParsedTable> parsed = Pass(table, plan, options).run();
    const Review review(plan, *parsed, options);
    if (review.read_again()) continue;
    review.refuse_problems(table.layout());
    return parsed;
  }
  table.layout().fail("the table changed while it was read");
}

}  // namespace batchsvm
