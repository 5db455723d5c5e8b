// The cards on the search for C.
#include <fmt/format.h>

#include <array>
#include <map>

#include "host/model/names.hpp"
#include "host/report/cards.hpp"
#include "host/report/chart.hpp"
#include "host/report/html.hpp"

namespace batchsvm::report {
namespace {

/// A line for each gamma, and a ring at the choice.
template <class Value>
std::string curve_chart(const Model& model, std::string title, Value value_of) {
  std::vector<Point> all;
  std::map<double, std::vector<Point>> by_gamma;
  for (const TuningPoint& point : model.training.tuning) {
    all.push_back({point.c, value_of(point)});
    by_gamma[point.gamma].push_back(all.back());
  }
  Chart chart(axis_around("C", all, &Point::x, true),
              axis_around(std::move(title), all, &Point::y));
  std::size_t series = 0;
  for (const auto& [gamma, points] : by_gamma) {
    chart.draw(Mark::line, points, colour(series));
    chart.draw(Mark::dots, points, colour(series));
    if (gamma > 0) chart.name(fmt::format("gamma {:.3g}", gamma), colour(series));
    ++series;
  }
  const Point chosen{chosen_point(model).c, value_of(chosen_point(model))};
  chart.draw(Mark::rings, {&chosen, 1}, kInk);
  return chart.html();
}

std::string path_card(const Model& model) {
  const TrainingRecord& record = model.training;
  if (record.paths.empty()) return "";
  std::vector<Point> all;
  for (const WeightPath& path : record.paths) {
    for (std::size_t i = 0; i < path.weights.size(); ++i) {
      all.push_back({record.tuning[i].c, path.weights[i]});
    }
  }
  const Axis y = axis_around("weight", all, &Point::y);
  Chart chart(axis_around("C", all, &Point::x, true), y);
  chart.draw(Mark::dashed_segments,
             std::array<Point, 2>{{{record.c(), y.low}, {record.c(), y.high}}}, kInk);
  const std::size_t length = record.tuning.size();
  for (std::size_t series = 0; series < record.paths.size(); ++series) {
    const WeightPath& path = record.paths[series];
    chart.draw(Mark::line, std::span(all).subspan(series * length, length), colour(series));
    chart.name(feature_name(model.schema, path.column) +
                   (model.scores() > 1 ? " (" + model.classes[path.score] + ")" : ""),
               colour(series));
  }
  return card("Regularisation path", chart.html(),
              "The first fold's largest weights at the chosen C, which the dashed line marks.");
}

}  // namespace

std::string tuning_cards(const Model& model) {
  const TrainingRecord& record = model.training;
  if (record.tuning.empty()) return "";
  const auto value_of = [&](const TuningPoint& point) { return metric_value(record, point.score); };
  std::string remark = fmt::format("The ring marks the choice: C = {:.4g}, with {:.4g}.",
                                   record.c(), value_of(chosen_point(model)));
  if (record.threshold != 0) {
    remark += fmt::format(" Its threshold, {:.4g}, is taken off the intercept.", record.threshold);
  }
  std::string html = card(
      "Tuning", curve_chart(model, "cross-validated " + metric_title(record), value_of), remark);
  if (record.settings.penalty == Penalty::l2) return html;
  const auto nonzeros = [](const TuningPoint& point) { return point.nonzeros; };
  return html + path_card(model) +
         card("Weights in use", curve_chart(model, "non-zero weights", nonzeros));
}

}  // namespace batchsvm::report
