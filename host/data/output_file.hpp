// Files that appear whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace batchsvm {

/// Writes beside `path` and replaces it on commit(), so that a failure or a kill leaves the earlier
/// file whole. A symbolic link is followed. A device, a pipe and "-" (standard output) are written
/// directly. Each failure is an Error that names the path and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Unbuffered: pass large pieces.
  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     ///< `path_` with links followed; empty if written directly
  std::string temporary_;  ///< empty while the new file has no name
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes);

/// Throws what write_file would for a missing or read-only folder, and changes nothing.
void check_writable(const std::string& path);

}  // namespace batchsvm
