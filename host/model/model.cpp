#include "host/model/model.hpp"

#include <algorithm>

namespace batchsvm {

std::vector<double> Model::coef(Index score) const {
  std::vector<double> theta = weights.rows()[score].theta(width());
  theta.pop_back();
  return theta;
}

double Model::scaled_weight(Index column, double weight) const {
  if (scaling.identity()) return weight;
  if (!scaled_columns.empty()) {
    const auto found = std::ranges::lower_bound(scaled_columns, column);
    if (found == scaled_columns.end() || *found != column) return 0;
    column = found - scaled_columns.begin();
  }
  return scaling.factor[column] == 0 ? 0 : weight / scaling.factor[column];
}

}  // namespace batchsvm
