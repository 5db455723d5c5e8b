// A schema as JSON, for model files and converted data.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/data/schema.hpp"

namespace batchsvm {

nlohmann::ordered_json schema_to_json(const Schema& schema);

/// Throws InputError, without a file name, if the schema is malformed or contradicts itself.
Schema schema_from_json(const nlohmann::ordered_json& json);

}  // namespace batchsvm
