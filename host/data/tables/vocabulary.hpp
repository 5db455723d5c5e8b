// The terms of a column of text, and their TF-IDF. A term is a word, or a pair of words in a row.
//
// A term that a cell has t times, and that d of the n training rows have, gets
// (1 + ln t) × (1 + ln((1 + n) / (1 + d))), and the cell's values are then scaled to length 1.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/dictionary.hpp"
#include "host/data/integer_map.hpp"

namespace batchsvm {

/// The numbers of two words, neither negative.
using WordPair = std::uint64_t;

constexpr WordPair word_pair(std::uint32_t first, std::uint32_t second) {
  return WordPair{first} << 32U | second;
}

/// The words of consecutive cells, as codes: cell i has words[starts[i]] up to words[starts[i+1]].
struct Documents {
  const std::int32_t* words = nullptr;
  const Index* starts = nullptr;

  [[nodiscard]] std::span<const std::int32_t> operator[](Index cell) const {
    return {words + starts[cell], words + starts[cell + 1]};
  }
};

class Vocabulary {
 public:
  static constexpr std::int32_t kNoWord = -1;

  /// `rows` were trained on, and `terms` will be added.
  Vocabulary(Index rows, Index terms);

  /// Gives a word a number, for add().
  std::int32_t add_word(std::string_view word);
  /// Makes the next feature; false if the term has one already. `second` is kNoWord for one word.
  bool add(std::int32_t first, std::int32_t second, Index rows_with);
  /// Likewise, from what text() gives.
  bool add(std::string_view text, Index rows_with);

  [[nodiscard]] Index size() const { return std::ssize(terms_); }
  [[nodiscard]] Index rows() const { return rows_; }
  /// A word, or two with a space between.
  [[nodiscard]] std::string text(Index term) const;
  [[nodiscard]] Index rows_with(Index term) const { return terms_[term].rows_with; }
  /// The word's number, or kNoWord.
  [[nodiscard]] std::int32_t find(std::string_view word) const { return words_.find(word); }

  /// Writes one cell's terms in rising order, and their values, which are exact in float32. Returns
  /// their count, at most twice that of `codes`, which index `word_of_code`.
  Index weigh(std::span<const std::int32_t> codes, const std::int32_t* word_of_code,
              std::int32_t* terms, double* values) const;

  bool operator==(const Vocabulary& other) const;

 private:
  struct Term {
    std::int32_t first;
    std::int32_t second;
    Index rows_with;
  };
  /// A term's number, or -1.
  struct Found {
    std::int32_t term = -1;
  };

  Index rows_;
  Dictionary<std::string> words_;
  std::vector<Term> terms_;
  std::vector<float> rarity_;  ///< [terms]: the second factor
  std::vector<Found> of_word_;
  IntegerMap<Found> of_pair_;
};

}  // namespace batchsvm
