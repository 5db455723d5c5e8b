// Numbers the distinct texts of a column in order of first appearance.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace batchsvm {

/// An open-addressing table, because every text cell of a file passes through one. With `Text` a
/// string_view it points into a chunk, and with a string it keeps copies.
template <class Text>
class Dictionary {
 public:
  std::int32_t code(std::string_view text) {
    if (texts_.size() * 8 >= slots_.size()) grow();
    const Key key = key_of(text);
    std::int32_t& slot = slots_[slot_of(key, text)];
    if (slot == kEmpty) [[unlikely]] {
      slot = static_cast<std::int32_t>(texts_.size());
      texts_.emplace_back(text);
      keys_.push_back(key);
    }
    return slot;
  }

  /// The code of `text`, or -1 if it has none.
  [[nodiscard]] std::int32_t find(std::string_view text) const {
    return slots_.empty() ? kEmpty : slots_[slot_of(key_of(text), text)];
  }

  [[nodiscard]] const std::vector<Text>& texts() const { return texts_; }

  void clear() {
    texts_.clear();
    keys_.clear();
    std::ranges::fill(slots_, kEmpty);
  }

 private:
  static constexpr std::int32_t kEmpty = -1;
  static constexpr std::size_t kKeyBytes = 16;

  /// A text's two ends, which may overlap. Most texts are so short that this is all of them.
  struct Key {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    std::size_t size = 0;

    bool operator==(const Key&) const = default;
  };

  template <class Word>
  static std::uint64_t load(std::string_view text, std::size_t at) {
    Word word = 0;
    std::memcpy(&word, text.data() + at, sizeof(word));
    return word;
  }

  template <class Word>
  static Key ends(std::string_view text) {
    return {load<Word>(text, 0), load<Word>(text, text.size() - sizeof(Word)), text.size()};
  }

  [[gnu::always_inline]] static Key key_of(std::string_view text) {
    if (text.size() >= 8) return ends<std::uint64_t>(text);
    if (text.size() >= 4) return ends<std::uint32_t>(text);
    if (text.size() >= 2) return ends<std::uint16_t>(text);
    return text.empty() ? Key() : ends<std::uint8_t>(text);
  }

  static std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL;
    return state ^ (state >> 32U);
  }

  [[nodiscard, gnu::always_inline]] std::size_t slot_of(const Key& key,
                                                        std::string_view text) const {
    std::uint64_t hash = mix(mix(key.size, key.head), key.tail);
    for (std::size_t at = 8; at + 8 < key.size; at += 8) {
      hash = mix(hash, load<std::uint64_t>(text, at));
    }
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t slot = mix(hash, 0) & mask;; slot = (slot + 1) & mask) {
      const std::int32_t code = slots_[slot];
      if (code == kEmpty) return slot;
      if (keys_[code] == key && (key.size <= kKeyBytes || texts_[code] == text)) return slot;
    }
  }

  [[gnu::noinline]] void grow() {
    slots_.assign(std::max<std::size_t>(16, 2 * slots_.size()), kEmpty);
    for (std::int32_t code = 0; code < std::ssize(texts_); ++code) {
      slots_[slot_of(keys_[code], texts_[code])] = code;
    }
  }

  std::vector<Text> texts_;
  std::vector<Key> keys_;
  std::vector<std::int32_t> slots_;
};

}  // namespace batchsvm
