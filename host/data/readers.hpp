// The reader of each format. read.hpp picks among them.
#pragma once

#include "host/data/read.hpp"
#include "host/data/text/text_source.hpp"

namespace batchsvm {

bool is_folder(const std::string& path);

Data read_table(TextSource& source, const ReadOptions& options);
ReadSummary read_table_chunks(TextSource& source, const ReadOptions& options,
                              const ChunkRequest& request);

/// Whether most lines of `text` go on from their label with index:value.
bool looks_like_libsvm(std::string_view text);
Data read_libsvm(TextSource& source, const ReadOptions& options);
ReadSummary read_libsvm_chunks(TextSource& source, const ReadOptions& options,
                               const ChunkRequest& request);

/// `source` is null for a folder.
Data read_arrays(TextSource* source, const ReadOptions& options);
ReadSummary read_array_chunks(TextSource* source, const ReadOptions& options,
                              const ChunkRequest& request);

}  // namespace batchsvm
