#include "host/data/arrays/label_reader.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/data/limits.hpp"
#include "host/data/matrix_builder.hpp"

namespace batchsvm {
namespace {

constexpr int kLeastSmall = -1;
constexpr std::int32_t kNew = -1;

}  // namespace

LabelReader::LabelReader(std::span<const NpyArray> arrays, std::vector<std::string> names,
                         bool as_targets)
    : arrays_(arrays),
      names_(std::move(names)),
      as_targets_(as_targets),
      of_small_number_(std::max(kMaxClasses, std::ssize(names_)) - kLeastSmall, kNew) {}

ChunkLabels& LabelReader::next(Index count) {
  labels_.clear();
  for (const std::size_t number : small_numbers_) of_small_number_[number] = kNew;
  small_numbers_.clear();
  of_other_number_.clear();
  of_text_.clear();
  while (count > 0) {
    const NpyArray& array = arrays_[array_];
    const Index part = std::min({count, array.rows - row_, rows_per_block(array.cols)});
    read_part(array, part);
    count -= part;
    row_ += part;
    if (row_ == array.rows || (row_ - released_) * array.cols * array.item_bytes >= kBlockBytes) {
      array.release_rows(released_, row_ - released_);
      released_ = row_;
    }
    if (row_ == array.rows) {
      ++array_;
      row_ = released_ = 0;
    }
  }
  if (as_targets_ && !labels_.codes.empty()) turn_into_targets();
  return labels_;
}

void LabelReader::read_part(const NpyArray& array, Index count) {
  if (array.holds_text() && array.cols == 1 && !as_targets_) return read_texts(array, count);
  values_.resize(count * array.cols);
  array.read_numbers(row_, values_);
  if (array.cols > 1) return read_lists(array, count);
  as_targets_&& names_.empty() ? read_targets(array, count) : read_numbers(array, count);
}

void LabelReader::read_numbers(const NpyArray& array, Index count) {
  const auto bound = static_cast<double>(std::ssize(of_small_number_) + kLeastSmall);
  for (Index i = 0; i < count; ++i) {
    const double value = values_[i];
    const bool small = value >= kLeastSmall && value < bound && static_cast<int>(value) == value;
    std::int32_t& code = small ? of_small_number_[static_cast<int>(value) - kLeastSmall]
                               : of_other_number_.try_emplace(value, kNew).first->second;
    if (code == kNew) [[unlikely]] {
      code = add_number(array, value, row_ + i);
      if (small) small_numbers_.push_back(static_cast<int>(value) - kLeastSmall);
    }
    labels_.codes.push_back(code);
  }
}

std::int32_t LabelReader::add_number(const NpyArray& array, double value, Index row) {
  const bool named = value >= 0 && value < std::ssize(names_) && value == std::floor(value);
  if (named) return add_text(names_[static_cast<std::size_t>(value)]);
  if (!std::isfinite(value) || !names_.empty() ||
      (array.kind != 'f' && std::abs(value) >= 0x1p53)) {
    array.file.fail(fmt::format("row {}: {} cannot be a label", row + 1, value));
  }
  const bool single = array.kind == 'f' && array.item_bytes <= 4;
  return add_text(single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value));
}

std::int32_t LabelReader::add_text(std::string text) {
  const std::int32_t code = of_text_.code(text);
  if (code == std::ssize(labels_.texts)) labels_.texts.push_back(std::move(text));
  return code;
}

void LabelReader::read_texts(const NpyArray& array, Index count) {
  Dictionary<std::string_view> elements;
  std::vector<std::int32_t> code_of_element;
  for (Index row = row_; row < row_ + count; ++row) {
    const std::string_view element(array.data + row * array.item_bytes, array.item_bytes);
    const std::int32_t code = elements.code(element);
    if (code == std::ssize(code_of_element)) {
      code_of_element.push_back(add_text(array.text(element)));
    }
    labels_.codes.push_back(code_of_element[code]);
  }
}

void LabelReader::read_lists(const NpyArray& array, Index count) {
  for (Index i = 0; i < count; ++i) {
    std::string list;
    for (Index label = 0; label < array.cols; ++label) {
      const double value = values_[i * array.cols + label];
      if (value == 0) continue;
      if (value != 1) {
        array.file.fail(fmt::format("row {}: with a column for each label, {} must be 0 or 1",
                                    row_ + i + 1, value));
      }
      (list += std::to_string(label)) += ',';
    }
    labels_.codes.push_back(add_text(std::move(list)));
  }
}

void LabelReader::read_targets(const NpyArray& array, Index count) {
  for (Index i = 0; i < count; ++i) {
    if (std::isfinite(values_[i])) continue;
    array.file.fail(fmt::format("row {}: the target {} is not finite", row_ + i + 1, values_[i]));
  }
  labels_.targets.insert(labels_.targets.end(), values_.begin(), values_.end());
}

/// For a file that was converted with classes.
void LabelReader::turn_into_targets() {
  std::vector<double> targets;
  for (const std::string& text : labels_.texts) {
    const std::optional<double> value = label_number(text);
    if (!value) arrays_[0].file.fail("the label " + in_quotes(text) + " is no target");
    targets.push_back(*value);
  }
  for (const std::int32_t code : labels_.codes) labels_.targets.push_back(targets[code]);
}

}  // namespace batchsvm
