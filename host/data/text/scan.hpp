// The parsers' inner steps, sixteen bytes at a time. A branch on each byte would be mispredicted
// about once a cell, which costs more than all of this arithmetic.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <cstdint>
#include <cstring>

#include "host/data/text/numbers.hpp"

namespace batchsvm {

constexpr int kScanBytes = 16;

#ifdef __SSE2__
namespace scan {

inline __m128i load(const char* at) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
}
inline __m128i equal(__m128i bytes, char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); }
inline unsigned bits(__m128i lanes) { return _mm_movemask_epi8(lanes); }

/// All ones in the first `count` bytes.
inline __m128i first_bytes(unsigned count) {
  static constexpr std::array<std::uint64_t, 4> kOnesThenZeros = {~0ULL, ~0ULL, 0, 0};
  return load(reinterpret_cast<const char*>(kOnesThenZeros.data()) + kScanBytes - count);
}

/// The number that sixteen digit values spell: neighbours join into 2, 4, 8 and 16 digits.
inline std::int64_t join_digits(__m128i digits) {
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 * 256 + 1)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(65536 + 100));
  const __m128i eights =
      _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(65536 + 10000));
  const std::int64_t both = _mm_cvtsi128_si64(eights);
  return (both & 0xFFFFFFFF) * 100'000'000 + (both >> 32U);
}

/// [negative][characters before the decimal mark]
constexpr auto kDivisors = [] {
  std::array<std::array<double, kScanBytes>, 2> divisors{};
  double power = 1;
  for (int i = kScanBytes - 1; i >= 0; --i, power *= 10) {
    divisors[0][i] = power;
    divisors[1][i] = -power;
  }
  return divisors;
}();

}  // namespace scan
#endif

/// parse_plain, for the start of a number: an exponent may be left unread, so the caller must look
/// at what follows. Up to 15 characters are read without a branch. Their digits and the power of
/// ten are both exact in a double, so the one division rounds correctly.
inline const char* parse_leading(const char* text, const char* end, char decimal, double& value) {
#ifdef __SSE2__
  using namespace scan;
  if (end - text >= kScanBytes) [[likely]] {
    const __m128i bytes = load(text);
    const __m128i values = _mm_sub_epi8(bytes, _mm_set1_epi8('0'));
    const __m128i is_digit = _mm_cmpeq_epi8(_mm_min_epu8(values, _mm_set1_epi8(9)), values);
    const unsigned negative = text[0] == '-' ? 1 : 0;
    const unsigned others = ~(bits(is_digit) | negative);
    const unsigned mark = __builtin_ctz(others);
    const unsigned length =
        __builtin_ctz(others ^ (others & -others & bits(equal(bytes, decimal))));
    if (length < kScanBytes && mark > negative) [[likely]] {
      // The whole part moves up one place, over the decimal mark.
      const __m128i digits = _mm_and_si128(_mm_and_si128(values, is_digit), first_bytes(length));
      const __m128i whole = _mm_and_si128(digits, first_bytes(mark));
      const __m128i joined = _mm_or_si128(_mm_slli_si128(whole, 1), _mm_xor_si128(digits, whole));
      value = static_cast<double>(join_digits(joined)) / kDivisors[negative][mark];
      return text + length;
    }
  }
#endif
  return parse_plain(text, end, decimal, value);
}

/// Reads a cell of up to eight digits, after an optional minus, within one machine word. `end` is
/// the end of the text.
inline bool parse_short_integer(const char* cell, const char* stop, const char* end,
                                double& value) {
  if (end - cell < kScanBytes) return false;
  const std::int64_t negative = cell[0] == '-' ? 1 : 0;
  const auto spare = static_cast<std::uint64_t>(8 - (stop - cell - negative));
  std::uint64_t word = 0;
  std::memcpy(&word, cell + negative, sizeof(word));
  word = (word ^ 0x3030303030303030U) << (8 * spare % 64);
  const std::uint64_t above_nine = (word | (word + 0x7676767676767676U)) & 0x8080808080808080U;
  if ((above_nine | spare / 8) != 0) return false;
  word = (word * (10 * 0x100 + 1) >> 8U) & 0x00FF00FF00FF00FFU;
  word = (word * (100 * 0x10000 + 1) >> 16U) & 0x0000FFFF0000FFFFU;
  word = word * (10000 * 0x100000000U + 1) >> 32U;
  value = static_cast<double>((static_cast<std::int64_t>(word) ^ -negative) + negative);
  return true;
}

/// Finds delimiters and line ends 64 bytes at a time. A cell's end is then known before the cell is
/// read, so the processor works on several cells at once.
class StopFinder {
 public:
  StopFinder(const char* begin, const char* end, char delimiter)
      : block_(begin), end_(end), delimiter_(delimiter), stops_(stops_in(begin, end, delimiter)) {}

  /// The next stop at or after `from`. The text must hold one.
  [[gnu::always_inline]] const char* peek(const char* from) {
    for (;; pop()) {
      while (stops_ == 0) stops_ = stops_in(block_ += kBlock, end_, delimiter_);
      const char* stop = block_ + __builtin_ctzll(stops_);
      if (stop >= from) [[likely]] {
        return stop;
      }
    }
  }

  void pop() { stops_ &= stops_ - 1; }

 private:
  static constexpr int kBlock = 64;

  [[gnu::always_inline]] static std::uint64_t stops_in(const char* at, const char* end,
                                                       char delimiter) {
    std::uint64_t stops = 0;
#ifdef __SSE2__
    using namespace scan;
    if (end - at >= kBlock) [[likely]] {
#pragma GCC unroll 4
      for (int i = 0; i < kBlock; i += kScanBytes) {
        const __m128i bytes = load(at + i);
        const __m128i line_ends = _mm_or_si128(equal(bytes, '\n'), equal(bytes, '\r'));
        stops |= std::uint64_t{bits(_mm_or_si128(equal(bytes, delimiter), line_ends))} << i;
      }
      return stops;
    }
#endif
    for (int i = 0; i < kBlock && i < end - at; ++i) {
      stops |= std::uint64_t{at[i] == delimiter || at[i] == '\n' || at[i] == '\r'} << i;
    }
    return stops;
  }

  const char* block_;
  const char* end_;
  char delimiter_;
  std::uint64_t stops_;
};

}  // namespace batchsvm
