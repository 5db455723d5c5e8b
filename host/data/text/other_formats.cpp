#include "host/data/text/other_formats.hpp"

#include <algorithm>
#include <array>

#include "host/data/labels.hpp"

namespace batchsvm {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view advice;
};

constexpr std::array kSignatures = {
    Signature{"PAR1\x15"sv,
              "this is Parquet; in Python, pass pandas.read_parquet(FILE) to "
              "batchsvm.LinearSVC().fit, or save it as CSV"},
    Signature{"ARROW1\0"sv,
              "this is an Arrow or Feather file; in Python, pass pandas.read_feather(FILE) to "
              "batchsvm.LinearSVC().fit, or save it as CSV"},
    Signature{"\xD0\xCF\x11\xE0"sv, "this is an Excel workbook (xls); save the sheet as CSV"},
    Signature{"SQLite format 3\0"sv, "this is an SQLite database; export the table as CSV"},
    Signature{"\x89HDF"sv, "this is HDF5; save its arrays as .npy, or its table as CSV"},
    Signature{"BZh91AY&SY"sv, "this is bzip2; pipe bzcat FILE into batchsvm, with - as the data"},
    Signature{"\xFD\x37zXZ"sv, "this is xz; pipe xzcat FILE into batchsvm, with - as the data"},
    Signature{"\x28\xB5\x2F\xFD"sv,
              "this is zstd; pipe zstdcat FILE into batchsvm, with - as the data"}};

std::string_view advice_for_zip(std::string_view head) {
  const auto has = [&](std::string_view part) { return head.find(part) != std::string_view::npos; };
  if (has("xl/") && has(".xml")) {
    return "this is an Excel workbook (xlsx); save it as CSV, or in Python pass "
           "pandas.read_excel(FILE) to batchsvm.LinearSVC().fit";
  }
  if (has(".npy")) return "this is an .npz archive; unzip it, and give X.npy with --labels y.npy";
  return "this is a zip archive, such as an xlsx or ods workbook; unpack it, or save it as CSV";
}

/// Its first line that is no comment is "@relation NAME".
bool is_arff(std::string_view head) {
  while (true) {
    head.remove_prefix(std::min(head.size(), head.find_first_not_of(" \t\r\n")));
    if (!head.starts_with('%')) return lower_case(head.substr(0, 9)) == "@relation";
    head.remove_prefix(std::min(head.size(), head.find_first_of("\r\n")));
  }
}

}  // namespace

std::string_view advice_for_other_format(std::string_view head) {
  for (const auto& [magic, advice] : kSignatures) {
    if (head.starts_with(magic)) return advice;
  }
  if (head.starts_with("PK\x03\x04")) return advice_for_zip(head);
  if (is_arff(head)) return "this is ARFF; save it as CSV, or keep only the lines below @data";
  return {};
}

}  // namespace batchsvm
