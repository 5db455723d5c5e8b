// A model in the text format of LIBLINEAR.
#pragma once

#include <string>

#include "host/model/model.hpp"

namespace batchsvm {

/// Feature j of the result is column j of the model's matrix, counted from 1, unscaled. Throws
/// InputError, with the reason, for a model that the format cannot hold.
std::string model_to_liblinear(const Model& model);

}  // namespace batchsvm
