// A table, from a file or in memory, and the two things that are done with one.
#pragma once

#include <functional>

#include "host/data/tables/chunk.hpp"

namespace batchsvm {

class Table {
 public:
  /// Turns a TextError of the chunk at hand into a message with its line.
  using Locate = std::function<std::string(const TextError&)>;
  using Digest = std::function<void(TableChunk&)>;
  using Collect = std::function<void(TableChunk&, const Locate&)>;

  virtual ~Table() = default;

  [[nodiscard]] virtual const Layout& layout() const = 0;

  /// Parses all the rows, each time that it is called. A chunk goes to `digest` on any thread, and
  /// then to `collect` on the calling thread, in order. Both may throw TextError.
  virtual void read(const TablePlan& plan, const Digest& digest, const Collect& collect) = 0;
};

/// Fits a schema to the table, and encodes its rows.
Data fit_table(Table& table, const ReadOptions& options);

/// As read_chunks.
ReadSummary apply_schema(Table& table, const ReadOptions& options, const ChunkRequest& request);

}  // namespace batchsvm
