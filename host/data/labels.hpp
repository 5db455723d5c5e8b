// Class labels are kept as the user's own text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace batchsvm {

/// The label's value, if it is a finite number such as "1", "+1" or "0.70".
std::optional<double> label_number(std::string_view label);

/// Likewise, but the decimal mark may be a comma.
std::optional<double> number_with_any_mark(std::string_view label);

/// Undoes what programs change when they save a text: "true" and "false" are put in lower case, and
/// accents are composed (Unicode's NFC).
std::string one_spelling(std::string_view text);

/// one_spelling, and a whole number without its plus sign and its zeros after the point. Texts that
/// agree in this are one class or category: "+1" and "1.0" are "1", but "01" and "1.10" are codes.
std::string plain_spelling(std::string_view text);

/// With its case folded and its accents composed, for comparing names.
std::string lower_case(std::string_view text);

/// What people vary in typing a word is undone: its case, the width of its letters, and a full
/// stop. Codes of one or two characters, such as "a" and "A", stay as they are.
std::string loose_spelling(std::string_view text);

struct Classes {
  std::vector<std::string> names;      ///< sorted: by value if all are numbers, else by bytes
  std::vector<std::int32_t> of_label;  ///< the class of each label given
};

/// Labels with the same plain_spelling are one class, spelled as the first is.
Classes sort_classes(std::span<const std::string> labels);

/// Finds the class or category that another file's text means: by the text, by its plain_spelling,
/// or else by its value or its loose_spelling, if just one has that. So "7" finds "007".
class NameFinder {
 public:
  /// Without `loosely`, the loose_spelling does not count.
  explicit NameFinder(std::span<const std::string> names, bool loosely = true);

  /// Gives `name` the next number.
  void add(const std::string& name);
  [[nodiscard]] std::optional<int> find(const std::string& text) const;

 private:
  static constexpr int kSeveral = -1;

  bool loosely_;
  int count_ = 0;
  std::unordered_map<std::string, int> by_text_;
  std::unordered_map<double, int> by_value_;
  std::unordered_map<std::string, int> by_word_;
};

/// As NameFinder::find.
std::optional<int> find_class(std::span<const std::string> classes, std::string_view label);

/// "0", "1", …
std::vector<std::string> numbered_labels(std::int64_t count);

/// The labels in a list such as "3,17", or "['a', 'b']" as Python writes it.
std::vector<std::string> split_labels(std::string_view list);

}  // namespace batchsvm
