// The cards on how a regression's predictions meet their targets.
#include <fmt/format.h>

#include <array>

#include "host/report/cards.hpp"
#include "host/report/chart.hpp"
#include "host/report/html.hpp"

namespace batchsvm::report {

std::string regression_cards(std::span<const PlanePoint> sample, Index rows) {
  std::vector<Point> predictions;
  std::vector<Point> residuals;
  std::vector<Point> both;  // so that one range serves the two axes
  for (const PlanePoint& row : sample) {
    predictions.push_back({row.x, row.y});
    residuals.push_back({row.y, row.x - row.y});
    both.insert(both.end(), {{row.x, 0}, {row.y, 0}});
  }
  if (sample.empty()) return "";
  const std::string remark = std::ssize(sample) == rows ? ""
                                                        : fmt::format(" {} of the rows are drawn.",
                                                                      grouped(std::ssize(sample)));

  const Axis truth = axis_around("true value", both, &Point::x);
  Chart fit(truth, {"predicted value", truth.low, truth.high});
  fit.draw(Mark::dots, predictions, colour(0));
  fit.draw(Mark::dashed_segments,
           std::array<Point, 2>{{{truth.low, truth.low}, {truth.high, truth.high}}}, kInk);

  const Axis predicted = axis_around("predicted value", residuals, &Point::x);
  const std::array<Point, 2> level{{{predicted.low, 0}, {predicted.high, 0}}};
  both = residuals;
  both.push_back(level[0]);
  Chart errors(predicted, axis_around("true − predicted", both, &Point::y));
  errors.draw(Mark::dots, residuals, colour(0));
  errors.draw(Mark::dashed_segments, level, kInk);

  return card("Predicted against true", fit.html(), "A perfect model is on the line." + remark) +
         card("Residuals", errors.html(),
              "A curve or a funnel shows what a linear model of these columns misses." + remark);
}

}  // namespace batchsvm::report
