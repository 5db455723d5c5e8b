// The words for an enumeration's values, in flags, parameters and files.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "host/options/settings.hpp"

namespace batchsvm {

/// Each list is in the order of its enumeration.
template <class... Words>
constexpr auto word_list(Words... words) {
  return std::array{std::string_view(words)...};
}
constexpr auto words_of(Loss) {
  return word_list("hinge", "squared-hinge", "epsilon-insensitive", "squared-epsilon-insensitive");
}
constexpr auto words_of(Task) { return word_list("classification", "regression", "multilabel"); }
constexpr auto words_of(Penalty) { return word_list("l2", "l1", "elastic-net"); }
constexpr auto words_of(Metric) {
  return word_list("accuracy", "balanced-accuracy", "f1", "auc", "average-precision", "r2", "mae");
}
constexpr auto words_of(Intercept) { return word_list("free", "penalized", "none"); }
constexpr auto words_of(Solver) { return word_list("auto", "sgd"); }
constexpr auto words_of(Scale) { return word_list("none", "minmax", "standard"); }
constexpr auto words_of(Kernel) { return word_list("linear", "rbf", "poly"); }

template <class Enum>
std::string_view word_for(Enum value) {
  return words_of(value)[static_cast<std::size_t>(value)];
}

/// The place of `word` among `words`, whatever its hyphens and underscores, or by scikit-learn's
/// word for it. Throws UsageError, naming `what` and the choices, if it has none.
std::size_t find_word(std::span<const std::string_view> words, std::string_view word,
                      std::string_view what);

template <class Enum>
Enum parse_word(std::string_view word, std::string_view what) {
  return static_cast<Enum>(find_word(words_of(Enum{}), word, what));
}

}  // namespace batchsvm
