// Parses libsvm text: on each line a label, or a list of them, and then index:value pairs.
#pragma once

#include <optional>
#include <string_view>

#include "host/data/label_column.hpp"
#include "host/data/matrix_builder.hpp"

namespace batchsvm {

struct LibsvmSyntax {
  bool labelled = true;  ///< otherwise labels are passed over
  bool regression = false;
  /// Rows are known to have lists, so a line of one space is a row with no label and no feature.
  bool lists = false;
};

struct LibsvmChunk {
  Block rows;  ///< with each index less 1, as most files need it
  ChunkLabels labels;
  std::int32_t lowest = 0;
  std::int32_t highest = -1;
  const char* first_list = nullptr;        ///< the first label with a comma
  const char* first_unlabelled = nullptr;  ///< the first row with no label
  Dictionary<std::string_view> label_cells;
};

/// `text` ends in a line end. Throws TextError.
void parse_libsvm(std::string_view text, LibsvmSyntax syntax, LibsvmChunk& chunk);

/// The line "rows columns labels" that starts the extreme-classification sets.
struct LibsvmHeader {
  Index rows;
  Index columns;
  Index labels;
  const char* end;
};

std::optional<LibsvmHeader> read_libsvm_header(std::string_view text);

}  // namespace batchsvm
