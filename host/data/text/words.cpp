#include "host/data/text/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "host/data/labels.hpp"
#include "host/data/text/text_source.hpp"

namespace batchsvm {
namespace {

enum class Sort : std::uint8_t { gap, letter, unspaced };

struct Character {
  Sort sort;
  int bytes;
};

/// An ASCII character's lower case if it belongs in a word, or else 0.
constexpr auto kFolded = [] {
  std::array<char, 256> folded{};
  for (char c = 'a'; c <= 'z'; ++c) folded[c] = folded[c - 'a' + 'A'] = c;
  for (char c = '0'; c <= '9'; ++c) folded[c] = c;
  folded['_'] = '_';
  return folded;
}();

/// Thai and Lao, Myanmar, Khmer, kana, and the blocks of Han.
constexpr std::array<std::pair<int, int>, 8> kUnspacedScripts = {{{0x0E00, 0x0EFF},
                                                                  {0x1000, 0x109F},
                                                                  {0x1780, 0x17FF},
                                                                  {0x3005, 0x30FF},
                                                                  {0x3400, 0x9FFF},
                                                                  {0xF900, 0xFAFF},
                                                                  {0xFF66, 0xFF9F},
                                                                  {0x20000, 0x3FFFF}}};
constexpr std::pair kVariationSelectors = {0xFE00, 0xFE0F};  // marks, which follow emoji

bool is_ascii(char c) { return (c & 0x80) == 0; }

/// The character, not of ASCII, that starts at `at` in `text`.
Character character_at(std::string_view text, std::size_t at) {
  utf8proc_int32_t point = 0;
  const auto bytes = static_cast<int>(utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data() + at), text.size() - at, &point));
  if (bytes < 0) require_utf8(text);
  const auto holds = [&](std::pair<int, int> range) {
    return point >= range.first && point <= range.second;
  };
  // Letters, marks and numbers are consecutive categories.
  const utf8proc_category_t category = utf8proc_category(point);
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO ||
      holds(kVariationSelectors)) {
    return {Sort::gap, std::max(bytes, 1)};
  }
  return {std::ranges::any_of(kUnspacedScripts, holds) ? Sort::unspaced : Sort::letter, bytes};
}

Index count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

void split_any(std::string_view cell, Dictionary<std::string>& words,
               std::vector<std::int32_t>& codes) {
  const std::string text = lower_case(cell);
  std::size_t start = 0;
  const auto end_word = [&](std::size_t end) {
    const std::string_view word = std::string_view(text).substr(start, end - start);
    if (count_characters(word) >= 2) codes.push_back(words.code(word));
  };
  for (std::size_t at = 0; at < text.size();) {
    const Character next = is_ascii(text[at])
                               ? Character{kFolded[text[at]] != 0 ? Sort::letter : Sort::gap, 1}
                               : character_at(text, at);
    if (next.sort != Sort::letter) {
      end_word(at);
      start = at + next.bytes;
    }
    if (next.sort == Sort::unspaced) codes.push_back(words.code({&text[at], &text[start]}));
    at += next.bytes;
  }
  end_word(text.size());
}

}  // namespace

void split_words(std::string_view text, Dictionary<std::string>& words,
                 std::vector<std::int32_t>& codes) {
  thread_local std::string folded;
  folded.resize(text.size());
  std::ranges::transform(text, folded.begin(), [](unsigned char c) { return kFolded[c]; });
  const char* lowered = folded.c_str();
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (lowered[end] != 0) ++end;
    if (end < text.size() && !is_ascii(text[end])) [[unlikely]] {
      // Unicode's tables are slow, so only the run up to the next ASCII gap goes through them.
      while (end < text.size() && (lowered[end] != 0 || !is_ascii(text[end]))) ++end;
      require_utf8(text.substr(at, end - at));
      split_any(text.substr(at, end - at), words, codes);
    } else if (end - at >= 2) {
      codes.push_back(words.code({lowered + at, end - at}));
    }
    at = end + 1;
  }
}

Index count_words(std::string_view text) {
  Index halves = 0;
  unsigned counted = 0;  // as bits, since a branch would be mispredicted at every word
  for (std::size_t at = 0; at < text.size();) {
    const auto c = static_cast<unsigned char>(text[at]);
    unsigned letter = kFolded[c] >= 'a' ? 1 : 0;
    if (is_ascii(text[at])) [[likely]] {
      ++at;
    } else {
      const Character next = character_at(text, at);
      letter = next.sort == Sort::letter ? 1 : 0;
      halves += next.sort == Sort::unspaced ? 1 : 0;
      at += next.bytes;
    }
    halves += 2 * (letter & ~counted);
    counted = (counted | letter) & (c > ' ' ? 1 : 0);
  }
  return halves / 2;
}

}  // namespace batchsvm
