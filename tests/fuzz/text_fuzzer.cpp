// Any text is read or refused with an Error. What is read is finite, and has a schema that a model
// can store.
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "host/data/schema_json.hpp"
#include "tests/data/support.hpp"

using namespace batchsvm;

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const testing::MemoryFile file({bytes, size});
  // The length picks the flags, so that any data file can be a seed.
  const ReadOptions options{.path = file.path(),
                            .label = size % 5 == 0 ? "1" : "",
                            .weight = size % 7 == 0 ? "2" : "",
                            .group = size % 17 == 0 ? "1" : "",
                            .regression = size % 11 == 0,
                            .multilabel = size % 13 == 0,
                            .memory_limit = Index{1} << 30U};
  Data data{.schema = {.format = size % 2 == 0 ? Format::array : Format::libsvm, .features = 2}};
  try {
    data = read_data(options);
  } catch (const Error&) {
    data.classes = {"0", "1"};  // a stand-in model reads the text instead
  }
  for (const testing::Row& row : testing::rows_of(data)) {
    for (const auto& [column, value] : row.values) {
      if (column < 0 || column >= data.schema.features || !std::isfinite(value)) std::abort();
    }
  }
  const std::string stored = schema_to_json(data.schema).dump();
  if (schema_from_json(nlohmann::ordered_json::parse(stored)) != data.schema) std::abort();
  try {
    const std::vector<std::string> keep(data.schema.format == Format::table ? 1 : 0, "1");
    const auto check = [](const Chunk& chunk) {
      if (std::ssize(chunk.kept_cells) != chunk.rows.x.rows * std::ssize(chunk.kept_names)) {
        std::abort();
      }
    };
    read_chunks({.path = file.path()}, {.schema = data.schema, .keep = keep, .visit = check});
    testing::rows_for_model({.path = file.path()}, data);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
