#include "host/features/sweep.hpp"

namespace batchsvm {

void SweepMatrix::sweep(std::size_t k) {
  SweepMatrix& matrix = *this;
  std::vector<double> column(size_);
  for (std::size_t i = 0; i < size_; ++i) column[i] = matrix(i, k);
  const double pivot = column[k];
  for (std::size_t i = 0; i < size_; ++i) {
    const double ratio = column[i] / pivot;
    double* row = &matrix(i, 0);
#pragma omp simd
    for (std::size_t j = 0; j <= i; ++j) row[j] -= ratio * column[j];
  }
  for (std::size_t i = 0; i < size_; ++i) matrix(i, k) = column[i] / pivot;
  matrix(k, k) = -1 / pivot;
}

void SweepMatrix::erase(std::size_t k) {
  SweepMatrix& matrix = *this;
  const std::size_t last = --size_;
  for (std::size_t i = 0; i < last; ++i) matrix(i, k) = matrix(last, i == k ? last : i);
}

}  // namespace batchsvm
