// Any .npy or converted file is read or refused with an Error, as rows and as labels.
#include "host/data/arrays/npy.hpp"
#include "tests/data/support.hpp"

using namespace batchsvm;

namespace {

void read_or_refuse(const std::string& rows, const std::string& labels) {
  const ReadOptions options{
      .path = rows, .labels = labels, .format = Format::array, .memory_limit = Index{1} << 30U};
  try {
    const Data data = read_data(options);
    testing::rows_of(data);
    feature_name(data.schema, data.source.cols() - 1);
    testing::rows_for_model(options, data);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const testing::MemoryFile rows(npy_header("|u1", 4, 1) + "1234");
  static const testing::MemoryFile labels(npy_header("|u1", 4, 0) + "1212");
  const testing::MemoryFile file({bytes, size});
  read_or_refuse(file.path(), "");
  read_or_refuse(file.path(), labels.path());
  read_or_refuse(rows.path(), file.path());
  return 0;
}
