// Writes rows as .npy, CSV or libsvm text, a chunk at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/output_file.hpp"
#include "host/data/schema.hpp"

namespace batchsvm {

/// Splits rows [0, rows) among the threads, has each append its rows' text, and writes it in order.
/// `pieces` keeps its memory between calls.
void write_in_parallel(
    OutputFile& file, Index rows, int threads, std::vector<std::string>& pieces,
    const std::function<void(Index first, Index end, std::string& text)>& format);

/// Appends the shortest text that reads back as the same number.
void append_number(std::string& text, double value);

/// `text` as one cell of a CSV file. What a spreadsheet would run as a formula gets an apostrophe.
std::string csv_cell(std::string_view text);

struct WriteOptions {
  std::string path;
  std::string labels;  ///< the labels' own file, for an array
  Format format = Format::table;
  char delimiter = ',';
  bool targets = false;  ///< the rows have them, and they are written in place of labels
  int threads = 1;
};

/// Labels are written as their class numbers.
class RowWriter {
 public:
  /// `shape` gives the rows, columns and precision of all that will be written.
  RowWriter(const WriteOptions& options, const MatrixView& shape);

  void write(const Dataset& chunk);
  void commit();

 private:
  void write_as_it_is(const Dataset& chunk);

  WriteOptions options_;
  OutputFile file_;
  std::optional<OutputFile> labels_;
  std::vector<std::string> pieces_;
};

}  // namespace batchsvm
