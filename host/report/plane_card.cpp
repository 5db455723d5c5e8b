// Two columns in the plane: the rows, the boundary, the margins and the support vectors.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/model/predict.hpp"
#include "host/report/cards.hpp"
#include "host/report/chart.hpp"
#include "host/report/html.hpp"
#include "kernels/devices/backends.hpp"

namespace batchsvm::report {
namespace {

constexpr Index kCurvedGridSide = 80;

/// A model's scores on a square grid. One straight boundary needs only the four corners.
class ScoreGrid {
 public:
  ScoreGrid(const Model& model, const Axis& x, const Axis& y)
      : side_(model.kernel.linear() && model.scores() == 1 ? 2 : kCurvedGridSide),
        width_(model.scores()),
        scores_(side_ * side_ * width_) {
    const auto along = [this](const Axis& axis, Index step) {
      return std::lerp(axis.low, axis.high,
                       static_cast<double>(step) / static_cast<double>(side_ - 1));
    };
    for (Index node = 0; node < side_ * side_; ++node) {
      nodes_.push_back(along(x, node % side_));
      nodes_.push_back(along(y, node / side_));
    }
    score_rows(model, *make_backend(Device::cpu, 1),
               {side_ * side_, 2, Precision::float64, nodes_.data()}, scores_);
  }

  /// The ends of the segments along which one score equals `level`.
  [[nodiscard]] std::vector<Point> contour(Index score, double level) const {
    return zeros([=](std::span<const double> scores) { return scores[score] - level; });
  }

  /// The same around the region in which a score is the highest of several.
  [[nodiscard]] std::vector<Point> border(Index score) const {
    return zeros([=](std::span<const double> scores) {
      double rival = -HUGE_VAL;
      for (Index k = 0; k < std::ssize(scores); ++k) {
        if (k != score) rival = std::max(rival, scores[k]);
      }
      return scores[score] - rival;
    });
  }

 private:
  /// Where a function of a point's scores is 0, by marching squares.
  template <class Height>
  [[nodiscard]] std::vector<Point> zeros(Height height) const {
    std::vector<double> heights(side_ * side_);
    for (Index node = 0; node < side_ * side_; ++node) {
      heights[node] = height(std::span(scores_).subspan(node * width_, width_));
    }
    std::vector<Point> ends;
    for (Index corner = 0; corner < side_ * (side_ - 1); ++corner) {
      if (corner % side_ == side_ - 1) continue;
      const std::array around{corner, corner + 1, corner + side_ + 1, corner + side_, corner};
      for (int edge = 0; edge < 4; ++edge) {
        const Index from = around[edge];
        const Index to = around[edge + 1];
        const double start = heights[from];
        const double finish = heights[to];
        if ((start > 0) == (finish > 0)) continue;
        const double share = start / (start - finish);
        ends.push_back({std::lerp(nodes_[2 * from], nodes_[2 * to], share),
                        std::lerp(nodes_[2 * from + 1], nodes_[2 * to + 1], share)});
      }
    }
    return ends;
  }

  Index side_;
  Index width_;
  std::vector<double> nodes_;   ///< [side² × 2]
  std::vector<double> scores_;  ///< [side² × width]
};

template <class Predicate>
std::vector<Point> places(std::span<const PlanePoint> points, Predicate wanted) {
  std::vector<Point> chosen;
  for (const PlanePoint& point : points) {
    if (wanted(point)) chosen.push_back({point.x, point.y});
  }
  return chosen;
}

}  // namespace

std::string plane_card(const Model& model, std::span<const PlanePoint> points, Index rows,
                       const ShownClasses& shown) {
  const std::vector<Point> all = places(points, [](const PlanePoint&) { return true; });
  const Axis x = axis_around(feature_name(model.schema, 0), all, &Point::x);
  const Axis y = axis_around(feature_name(model.schema, 1), all, &Point::y);
  Chart chart(x, y);
  for (std::size_t series = 0; series < shown.classes.size(); ++series) {
    const int k = shown.classes[series];
    const auto in_class = [k](const PlanePoint& point) { return point.label == k; };
    const auto supports = [k](const PlanePoint& point) {
      return point.label == k && point.support;
    };
    chart.draw(Mark::dots, places(points, in_class), colour(series));
    chart.draw(Mark::rings, places(points, supports), kInk);
    chart.name(model.classes[k], colour(series));
  }

  const ScoreGrid grid(model, x, y);
  if (model.scores() == 1) {
    chart.draw(Mark::segments, grid.contour(0, 0), kInk);
    for (const int margin : {-1, 1})
      chart.draw(Mark::dashed_segments, grid.contour(0, margin), kInk);
  } else {
    for (std::size_t series = 0; series < shown.classes.size(); ++series) {
      chart.draw(Mark::segments, grid.border(shown.classes[series]), kInk);
      chart.draw(Mark::dashed_segments, grid.contour(shown.classes[series], 1), colour(series));
    }
  }
  const std::string key =
      model.scores() == 1
          ? "The solid line is the boundary, and the dashed lines are its margins. Rings mark the "
            "support vectors: rows on or inside a margin."
          : "Solid lines part the predicted classes. A dashed line is a class's margin against the "
            "rest, and rings mark its support vectors: its rows that do not clear that line.";
  const std::string sampled = fmt::format(" A random {} of the {} rows are drawn.",
                                          grouped(std::ssize(points)), grouped(rows));
  return card("Boundary and margins", chart.html(),
              key + (std::ssize(points) < rows ? sampled : "") + shown.remark);
}

}  // namespace batchsvm::report
