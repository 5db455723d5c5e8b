#include "host/data/tables/column_finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/data/labels.hpp"

namespace batchsvm {

std::string list_of(const std::vector<std::string>& items) {
  constexpr std::size_t kShown = 8;
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), kShown); ++i) {
    list += (i == 0 ? "" : ", ") + items[i];
  }
  return items.size() > kShown ? list + ", ..." : list;
}

ColumnFinder::ColumnFinder(const Layout& layout, const std::vector<std::string>& names)
    : layout_(layout), names_(names) {
  for (Index i = 0; i < std::ssize(names); ++i) exact_.emplace(names[i], i);
}

std::optional<Index> ColumnFinder::named(const std::string& name) {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  for (Index i = any_case_.empty() ? 0 : std::ssize(names_); i < std::ssize(names_); ++i) {
    any_case_.emplace(lower_case(names_[i]), i);
  }
  if (any_case_.count(lower_case(name)) != 1) return std::nullopt;
  return any_case_.find(lower_case(name))->second;
}

Index ColumnFinder::chosen(std::string_view flag, const std::string& text) {
  if (const auto position = named(text)) return *position;
  Index number = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end && number >= 1 &&
      number <= std::ssize(names_)) {
    return number - 1;
  }
  std::vector<std::string> shown(names_.size());
  std::ranges::transform(names_, shown.begin(), in_quotes);
  layout_.fail(fmt::format("{}: there is no column {}; the {} columns are {}", flag,
                           in_quotes(text), names_.size(), list_of(shown)));
}

}  // namespace batchsvm
