// The cards on a linear model's weights.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/report/cards.hpp"
#include "host/report/chart.hpp"
#include "host/report/html.hpp"

namespace batchsvm::report {
namespace {

/// About as many as a card shows without scrolling.
constexpr std::size_t kWeightLines = 24;
constexpr std::size_t kWordsShown = 8;
constexpr Index kScoresWithWords = 200;

using Ranked = std::vector<std::pair<double, Index>>;  ///< each with its column

/// One score's `count` largest weights over the scaled columns, falling in size.
Ranked largest_weights(const Model& model, Index score, std::size_t count) {
  Ranked weights;
  model.weights.rows()[score].for_each([&](Index column, double weight) {
    if (const double scaled = model.scaled_weight(column, weight); scaled != 0) {
      weights.emplace_back(scaled, column);
    }
  });
  const std::span largest = std::span(weights).first(std::min(count, weights.size()));
  std::partial_sort(weights.begin(), weights.begin() + std::ssize(largest), weights.end(),
                    [](auto a, auto b) { return std::abs(a.first) > std::abs(b.first); });
  return {largest.begin(), largest.end()};
}

double top_size(const Ranked& weights) { return weights.empty() ? 0 : std::abs(weights[0].first); }

/// A weight of size `full` gets the longest bar.
std::string weight_rows(const Model& model, const Ranked& weights, double full) {
  std::string html;
  for (const auto& [weight, column] : weights) {
    const double length = 50 * std::abs(weight / full);
    html +=
        fmt::format(R"(<tr><th>{}</th><td>{:.4g}</td><td class="bar">)"
                    R"(<i style="margin-left:{:.1f}%;width:{:.1f}%;background:{}"></i></td></tr>)",
                    escaped(feature_name(model.schema, column)), weight,
                    weight < 0 ? 50 - length : 50, length, colour(weight > 0 ? 1 : 0));
  }
  return html;
}

/// By feature: whether it is a word or a pair of words. Empty if none is.
std::vector<bool> word_features(const Schema& schema) {
  std::vector<bool> words;
  for (const Column& column : schema.columns) {
    words.insert(words.end(), column.features(), column.kind() == ColumnKind::text);
  }
  return std::ranges::count(words, true) > 0 ? words : std::vector<bool>();
}

/// The words whose weights are largest in the direction of `sign`.
std::string strongest_words(const Model& model, const std::vector<bool>& words, Index score,
                            double sign) {
  Ranked ranked;
  model.weights.rows()[score].for_each([&](Index column, double weight) {
    if (words[column] && sign * weight > 0) {
      ranked.emplace_back(-sign * model.scaled_weight(column, weight), column);
    }
  });
  const auto end = ranked.begin() + std::min<Index>(std::ssize(ranked), kWordsShown);
  std::partial_sort(ranked.begin(), end, ranked.end());
  const auto& columns = model.schema.columns;
  const auto text = std::ranges::find(columns, ColumnKind::text, &Column::kind);
  const bool one_column = std::ranges::count(columns, ColumnKind::text, &Column::kind) == 1;
  std::vector<std::string> names;
  for (auto word = ranked.begin(); word != end; ++word) {
    // A feature's name is "column: word".
    names.push_back(
        feature_name(model.schema, word->second).substr(one_column ? text->name.size() + 2 : 0));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string weights_card(const Model& model, const ShownClasses& shown) {
  if (!model.kernel.linear()) return "";
  const std::string_view units =
      model.training.settings.scale == Scale::none
          ? "Columns are not scaled, so each weight is per unit of its column."
          : "Weights are over the scaled columns.";
  if (model.scores() == 1) {
    const Ranked weights = largest_weights(model, 0, 12);
    return card(
        "Largest weights",
        R"(<table class="names">)" + weight_rows(model, weights, top_size(weights)) + "</table>",
        model.classes.size() != 2
            ? std::string(units)
            : fmt::format("A positive weight favours {}, and a negative one {}. {}",
                          model.classes[1], model.classes[0], units));
  }
  const std::size_t each = std::max<std::size_t>(kWeightLines / shown.classes.size(), 3) - 1;
  std::vector<Ranked> weights;
  double full = 0;
  for (const int k : shown.classes) {
    full = std::max(full, top_size(weights.emplace_back(largest_weights(model, k, each))));
  }
  std::string html = R"(<table class="names">)";
  for (std::size_t series = 0; series < weights.size(); ++series) {
    html += fmt::format(R"(<tr><th colspan="3"><b>{} against the rest</b></th></tr>{})",
                        escaped(model.classes[shown.classes[series]]),
                        weight_rows(model, weights[series], full));
  }
  return card("Largest weights", html + "</table>", fmt::format("{}{}", units, shown.remark));
}

std::string words_card(const Model& model) {
  const std::vector<bool> words = word_features(model.schema);
  if (words.empty() || !model.kernel.linear()) return "";
  std::string html = R"(<table class="names words">)";
  const auto add = [&](std::string name, Index score, double sign) {
    html += table_row(std::array{std::move(name), strongest_words(model, words, score, sign)});
  };
  if (model.scores() == std::ssize(model.classes)) {
    for (Index k = 0; k < std::min(model.scores(), kScoresWithWords); ++k)
      add(model.classes[k], k, 1);
  } else {
    add(model.classes.empty() ? "higher" : model.classes[1], 0, 1);
    add(model.classes.empty() ? "lower" : model.classes[0], 0, -1);
  }
  return card("Strongest words", html + "</table>",
              model.scores() > kScoresWithWords
                  ? fmt::format("The first {} of {} classes.", kScoresWithWords, model.scores())
                  : "");
}

}  // namespace batchsvm::report
