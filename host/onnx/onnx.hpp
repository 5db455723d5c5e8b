// A linear model as an ONNX graph.
#pragma once

#include <string>

#include "host/model/model.hpp"

namespace batchsvm {

/// The graph takes X, [rows × cols]. A regressor's gives `prediction`, [rows × 1]. A classifier's
/// gives `label`, then `probabilities` if it is calibrated, then `scores`. X and the results are of
/// `precision`, and the arithmetic is always in double. Throws InputError, with the reason, for a
/// model that needs more than a matrix of numbers.
std::string model_to_onnx(const Model& model, Precision precision);

}  // namespace batchsvm
