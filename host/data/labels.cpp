#include "host/data/labels.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>

namespace batchsvm {

std::optional<double> label_number(std::string_view label) {
  if (label.starts_with('+') && !label.starts_with("+-")) label.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(label.begin(), label.end(), value);
  if (error != std::errc() || end != label.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> number_with_any_mark(std::string_view label) {
  std::string with_point(label);
  std::ranges::replace(with_point, ',', '.');
  return label_number(with_point);
}

namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

std::string_view without(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(padding)));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// Past 2^53 different integers share a double, and only their text tells them apart.
bool identifies(double value) { return std::abs(value) < 0x1p53; }

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

}  // namespace

std::string lower_case(std::string_view text) {
  if (!is_ascii(text)) return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | ' ') : c;
  return lowered;
}

std::string one_spelling(std::string_view text) {
  for (const std::string_view word : {"true", "false"}) {
    if (std::ranges::equal(text, word, {}, [](char c) { return c | ' '; }))
      return std::string(word);
  }
  return is_ascii(text) ? std::string(text) : mapped(text, UTF8PROC_COMPOSE);
}

std::string plain_spelling(std::string_view text) {
  const std::optional<double> value = label_number(text);
  if (!value) return one_spelling(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const bool has_point = digits.find('.') != std::string_view::npos;
  const bool code = (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') ||
                    (!has_point && digits.find_first_of("eE") != std::string_view::npos);
  if (code || *value != std::floor(*value) || !identifies(*value)) return std::string(text);
  return std::to_string(static_cast<std::int64_t>(*value));
}

std::string loose_spelling(std::string_view text) {
  if (number_with_any_mark(text)) return std::string(text);
  std::string loose = is_ascii(text)
                          ? lower_case(text)
                          : mapped(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  if (loose.ends_with('.')) loose.pop_back();
  return loose.size() > 2 ? loose : std::string(text);
}

Classes sort_classes(std::span<const std::string> labels) {
  std::vector<std::optional<double>> values(labels.size());
  std::ranges::transform(labels, values.begin(), number_with_any_mark);
  const bool numeric = std::ranges::count(values, std::optional<double>()) == 0;
  std::vector<std::string> spellings(labels.size());
  std::ranges::transform(labels, spellings.begin(), plain_spelling);
  const auto before = [&](std::size_t a, std::size_t b) {
    if (numeric && values[a] != values[b]) return values[a] < values[b];
    return spellings[a] < spellings[b];
  };
  std::vector<std::size_t> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, before);

  Classes classes{.of_label = std::vector<std::int32_t>(labels.size())};
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i == 0 || before(order[i - 1], order[i])) classes.names.push_back(labels[order[i]]);
    classes.of_label[order[i]] = static_cast<std::int32_t>(classes.names.size() - 1);
  }
  return classes;
}

NameFinder::NameFinder(std::span<const std::string> names, bool loosely) : loosely_(loosely) {
  for (const std::string& name : names) add(name);
}

void NameFinder::add(const std::string& name) {
  by_text_[name] = count_;
  by_text_.emplace(plain_spelling(name), count_);
  const auto add_key = [&](auto& map, const auto& key) {
    const auto [entry, fresh] = map.emplace(key, count_);
    if (!fresh) entry->second = kSeveral;
  };
  if (const auto value = number_with_any_mark(name); value && identifies(*value)) {
    add_key(by_value_, *value);
  } else if (loosely_) {
    add_key(by_word_, loose_spelling(name));
  }
  ++count_;
}

std::optional<int> NameFinder::find(const std::string& text) const {
  const auto only = [](const auto& map, const auto& key) -> std::optional<int> {
    const auto entry = map.find(key);
    if (entry == map.end() || entry->second == kSeveral) return std::nullopt;
    return entry->second;
  };
  if (const auto named = only(by_text_, text)) return named;
  if (const auto named = only(by_text_, plain_spelling(text))) return named;
  const std::optional<double> value = number_with_any_mark(text);
  if (value && identifies(*value)) return only(by_value_, *value);
  return only(by_word_, loose_spelling(text));
}

std::optional<int> find_class(std::span<const std::string> classes, std::string_view label) {
  const auto same = std::ranges::find(classes, label);
  if (same != classes.end()) return static_cast<int>(same - classes.begin());
  return NameFinder(classes).find(std::string(label));
}

std::vector<std::string> numbered_labels(std::int64_t count) {
  std::vector<std::string> labels(count);
  for (std::int64_t i = 0; i < count; ++i) labels[i] = std::to_string(i);
  return labels;
}

std::vector<std::string> split_labels(std::string_view list) {
  const bool bracketed = list.starts_with('[') && list.ends_with(']');
  if (bracketed) list = list.substr(1, list.size() - 2);
  std::vector<std::string> labels;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.size(), list.find(',', start));
    const std::string_view label =
        without(list.substr(start, end - start), bracketed ? " '\"" : " ");
    if (!label.empty()) labels.emplace_back(label);
    start = end + 1;
  }
  return labels;
}

}  // namespace batchsvm
