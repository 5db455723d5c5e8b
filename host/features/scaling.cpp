#include "host/features/scaling.hpp"

namespace batchsvm {

void Scaling::to_raw(std::span<double> theta) const {
  for (std::size_t j = 0; j < factor.size(); ++j) {
    theta[j] *= factor[j];
    theta.back() -= theta[j] * shift[j];
  }
}

void Scaling::from_raw(std::span<double> theta) const {
  for (std::size_t j = 0; j < factor.size(); ++j) {
    theta.back() += theta[j] * shift[j];
    theta[j] = factor[j] != 0 ? theta[j] / factor[j] : 0;
  }
}

void Scaling::scale_sum(std::span<double> sum) const {
  for (std::size_t j = 0; j < factor.size(); ++j) {
    sum[j] = (sum[j] - shift[j] * sum.back()) * factor[j];
  }
}

}  // namespace batchsvm
