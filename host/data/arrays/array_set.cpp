#include "host/data/arrays/array_set.hpp"

#include <dirent.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>

#include "host/data/arrays/converted.hpp"
#include "host/data/limits.hpp"
#include "host/data/matrix_builder.hpp"
#include "host/data/readers.hpp"

namespace batchsvm {
namespace {

/// In the order of their names, with X_2 before X_10.
std::vector<NpyArray> arrays_in(const std::string& folder) {
  const auto is_npy = [](const dirent* entry) -> int {
    const std::string_view name = entry->d_name;
    return name.ends_with(".npy") && !name.starts_with('.');
  };
  dirent** entries = nullptr;
  const int count = scandir(folder.c_str(), &entries, is_npy, versionsort);
  if (count < 0) throw InputError(fmt::format("{}: {}", folder, std::strerror(errno)));
  std::vector<std::string> paths;
  for (dirent* entry : std::span(entries, count)) {
    paths.push_back(folder + (folder.ends_with('/') ? "" : "/") + entry->d_name);
    std::free(entry);
  }
  std::free(static_cast<void*>(entries));
  if (paths.empty()) throw InputError(folder + ": the folder has no .npy files");
  std::vector<NpyArray> arrays;
  arrays.reserve(paths.size());
  for (const std::string& path : paths) arrays.push_back(parse_npy(map_file(path)));
  return arrays;
}

NpyArray open_array(const std::string& path, const ReadOptions& options) {
  TextSource source(path, options);
  return parse_npy(whole_file(source, spill_for(options)));
}

/// A single row stands for a column, unless the data too has a single row.
NpyArray as_column(NpyArray array, Index rows) {
  if (array.rows == 1 && rows != 1) std::swap(array.rows, array.cols);
  return array;
}

NpyArray open_column(const std::string& path, const ReadOptions& options, Index rows,
                     std::string_view what) {
  NpyArray array = as_column(open_array(path, options), rows);
  if (array.cols != 1) {
    array.file.fail(fmt::format("the array has {} columns where one is needed", array.cols));
  }
  if (array.rows != rows) {
    array.file.fail(fmt::format("there are {} {} for {} rows", array.rows, what, rows));
  }
  return array;
}

/// Beside wider arrays, one with a single column holds labels.
void sort_shards(const std::vector<NpyArray>& arrays, ArraySet& set) {
  const bool wide = std::ranges::any_of(arrays, [](const auto& array) { return array.cols > 1; });
  for (const NpyArray& array : arrays) {
    const bool labels = array.dimensions == 1 || (wide && array.cols == 1);
    (labels ? set.labels : set.matrices).push_back(array);
  }
}

void open_labels(const ReadOptions& options, ArraySet& set) {
  if (is_folder(options.labels)) {
    ArraySet folder;
    sort_shards(arrays_in(options.labels), folder);
    const bool lists = options.multilabel && folder.labels.empty();
    set.labels = std::move(lists ? folder.matrices : folder.labels);
  } else if (!options.labels.empty()) {
    set.labels = {as_column(open_array(options.labels, options), set.rows)};
  }
  if (set.labels.empty()) throw UsageError(set.name + " has no labels; give them with --labels");
  Index rows = 0;
  for (std::size_t i = 0; i < set.labels.size(); ++i) {
    const NpyArray& labels = set.labels[i];
    rows += labels.rows;
    if (labels.cols != set.labels[0].cols || labels.cols > kMaxLabels) {
      labels.file.fail(fmt::format("its {} columns are not those of {}, or above the limit of {}",
                                   labels.cols, set.labels[0].file.name, kMaxLabels));
    }
    if (set.labels.size() == set.matrices.size() && labels.rows != set.matrices[i].rows) {
      labels.file.fail(fmt::format("there are {} labels for the {} rows of {}", labels.rows,
                                   set.matrices[i].rows, set.matrices[i].file.name));
    }
  }
  if (rows != set.rows) {
    throw InputError(fmt::format("{}: there are {} labels for {} rows", set.name, rows, set.rows));
  }
}

void check_matrices(ArraySet& set) {
  if (set.matrices.empty()) throw InputError(set.name + ": no array has 2 dimensions");
  const NpyArray& first = set.matrices[0];
  for (const NpyArray& array : set.matrices) {
    if (array.dimensions != 2) array.file.fail("the array has 1 dimension; rows need 2");
    if (array.cols != first.cols) {
      array.file.fail(fmt::format("the array has {} columns, but {} has {}", array.cols,
                                  first.file.name, first.cols));
    }
    set.rows += array.rows;
  }
  set.schema = array_schema(first.cols);
}

}  // namespace

ArraySet open_arrays(TextSource* source, const ReadOptions& options, bool labelled) {
  ArraySet set{.name = source != nullptr ? source->name() : options.path};
  if (source != nullptr && source->starts_with(kConvertedMagic)) {
    if (!options.labels.empty()) throw UsageError(set.name + " has its own labels; omit --labels");
    set = open_converted(whole_file(*source, spill_for(options)));
  } else {
    if (source != nullptr) {
      set.matrices = {parse_npy(whole_file(*source, spill_for(options)))};
    } else {
      sort_shards(arrays_in(options.path), set);
    }
    check_matrices(set);
    if (labelled) open_labels(options, set);
  }
  if (set.rows == 0) throw InputError(set.name + ": there are no rows");
  if (!options.weight.empty()) {
    set.weights = open_column(options.weight, options, set.rows, "weights");
  }
  if (!options.group.empty())
    set.groups = {open_column(options.group, options, set.rows, "groups")};
  return set;
}

}  // namespace batchsvm
