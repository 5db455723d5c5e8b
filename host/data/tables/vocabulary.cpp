#include "host/data/tables/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/data/limits.hpp"

namespace batchsvm {
namespace {

/// A short text's terms are put in place by counting the smaller ones, which has no branch to
/// mispredict. Each one's position breaks ties.
void sort_terms(std::span<std::int32_t> terms) {
  constexpr int kFew = 128;
  constexpr int kLanes = 8;
  static_assert(kMaxTerms <= INT32_MAX / kFew);
  if (terms.size() > kFew) return static_cast<void>(std::ranges::sort(terms));
  const int count = static_cast<int>(terms.size());
  const int padded = (count + kLanes - 1) / kLanes * kLanes;
  std::array<std::int32_t, kFew> keys;
  for (int i = 0; i < padded; ++i) keys[i] = i < count ? terms[i] * kFew + i : INT32_MAX;
  for (int i = 0; i < count; ++i) {
    int place = 0;
#pragma omp simd reduction(+ : place)
    for (int j = 0; j < padded; ++j) place += keys[j] < keys[i] ? 1 : 0;
    terms[place] = keys[i] / kFew;
  }
}

}  // namespace

Vocabulary::Vocabulary(Index rows, Index terms) : rows_(rows), of_pair_(terms) {
  terms_.reserve(terms);
  rarity_.reserve(terms);
}

std::int32_t Vocabulary::add_word(std::string_view word) {
  const std::int32_t number = words_.code(word);
  of_word_.resize(words_.texts().size());
  return number;
}

bool Vocabulary::add(std::int32_t first, std::int32_t second, Index rows_with) {
  Found& found = second == kNoWord ? of_word_[first] : of_pair_[word_pair(first, second)];
  if (found.term >= 0) return false;
  found.term = static_cast<std::int32_t>(terms_.size());
  terms_.push_back({first, second, rows_with});
  const double share = static_cast<double>(1 + rows_with) / static_cast<double>(1 + rows_);
  rarity_.push_back(static_cast<float>(1 - std::log(share)));
  return true;
}

bool Vocabulary::add(std::string_view text, Index rows_with) {
  const std::size_t space = text.find(' ');
  const std::int32_t first = add_word(text.substr(0, space));
  return add(first, space < text.size() ? add_word(text.substr(space + 1)) : kNoWord, rows_with);
}

std::string Vocabulary::text(Index term) const {
  const Term& found = terms_[term];
  std::string text = words_.texts()[found.first];
  if (found.second != kNoWord) (text += ' ') += words_.texts()[found.second];
  return text;
}

Index Vocabulary::weigh(std::span<const std::int32_t> codes, const std::int32_t* word_of_code,
                        std::int32_t* terms, double* values) const {
  Index found = 0;
  const auto note = [&](Found entry) {
    terms[found] = entry.term;
    found += entry.term >= 0 ? 1 : 0;
  };
  for (std::size_t i = 1; i < codes.size(); ++i) {
    of_pair_.prefetch(word_pair(word_of_code[codes[i - 1]], word_of_code[codes[i]]));
  }
  std::int32_t previous = kNoWord;
  for (const std::int32_t code : codes) {
    const std::int32_t word = word_of_code[code];
    if (word != kNoWord) note(of_word_[word]);
    if (word != kNoWord && previous != kNoWord) note(of_pair_.find(word_pair(previous, word)));
    previous = word;
  }
  sort_terms({terms, terms + found});

  Index count = 0;
  double squares = 0;
  for (Index first = 0, end = 0; first < found; first = end, ++count) {
    while (end < found && terms[end] == terms[first]) ++end;
    const double often = end - first == 1 ? 1 : 1 + std::log(static_cast<double>(end - first));
    terms[count] = terms[first];
    values[count] = often * rarity_[terms[count]];
    squares += values[count] * values[count];
  }
  const double scale = 1 / std::sqrt(squares);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(values[i] * scale);
  return count;
}

bool Vocabulary::operator==(const Vocabulary& other) const {
  if (rows_ != other.rows_ || size() != other.size()) return false;
  for (Index term = 0; term < size(); ++term) {
    if (rows_with(term) != other.rows_with(term) || text(term) != other.text(term)) return false;
  }
  return true;
}

}  // namespace batchsvm
