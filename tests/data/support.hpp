// Files in memory, and rows as plain vectors, for the readers' tests and fuzz targets.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "host/data/arrays/converted.hpp"
#include "host/data/labels.hpp"
#include "host/data/matrix_builder.hpp"
#include "host/data/output_file.hpp"
#include "host/data/read.hpp"

namespace batchsvm::testing {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = "") { write_file(path(), bytes); }
  explicit MemoryFile(const Data& data) {
    OutputFile file(path());
    write_converted(data, file);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return "/dev/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_ = memfd_create("rows", 0);
};

/// A row's label, and the columns and values of its non-zeros.
struct Row {
  std::string label;
  std::vector<std::pair<Index, double>> values;

  bool operator==(const Row&) const = default;
};

inline void append_rows(const Dataset& data, const std::vector<std::string>& classes,
                        std::vector<Row>& rows) {
  Block block;
  data.x.sparse() ? copy_rows(data.x, block) : sparsify(data.x, block);
  for (Index i = 0; i < block.rows; ++i) {
    Row& row = rows.emplace_back(Row{classes.at(data.labels[i])});
    for (Index at = block.offsets[i]; at < block.offsets[i + 1]; ++at) {
      if (block.values[at] != 0) row.values.emplace_back(block.indices[at], block.values[at]);
    }
  }
}

inline std::vector<Row> rows_of(const Data& data) {
  std::vector<Row> rows;
  // Sets of labels go by their numbers, and so does the one class of rows with targets.
  const bool named = data.label_sets.empty() && !data.classes.empty();
  for (const Shard& shard : data.source.shards) {
    append_rows(shard.data, named ? data.classes : numbered_labels(shard.data.classes), rows);
  }
  return rows;
}

/// The rows that a model trained on `data` would be given.
inline std::vector<Row> rows_for_model(const ReadOptions& options, const Data& data) {
  std::vector<std::string> classes = data.classes;
  std::vector<Row> rows;
  const auto visit = [&](const Chunk& chunk) { append_rows(chunk.rows, classes, rows); };
  read_chunks(options, {.schema = data.schema, .classes = &classes, .visit = visit});
  return rows;
}

}  // namespace batchsvm::testing
