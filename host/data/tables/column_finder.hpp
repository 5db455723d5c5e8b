// Finds a table's columns by their exact name, or else in any case and spelling.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/data/tables/layout.hpp"

namespace batchsvm {

/// The first few items, with commas between.
std::string list_of(const std::vector<std::string>& items);

class ColumnFinder {
 public:
  ColumnFinder(const Layout& layout, const std::vector<std::string>& names);

  std::optional<Index> named(const std::string& name);
  /// The column that the value of `flag` means, by name or by 1-based number.
  Index chosen(std::string_view flag, const std::string& text);

 private:
  const Layout& layout_;
  const std::vector<std::string>& names_;
  std::unordered_map<std::string_view, Index> exact_;
  std::unordered_multimap<std::string, Index> any_case_;
};

}  // namespace batchsvm
