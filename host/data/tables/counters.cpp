#include "host/data/tables/counters.hpp"

#include <cctype>
#include <cmath>
#include <numeric>

#include "host/data/labels.hpp"
#include "host/data/tables/column_type.hpp"

namespace batchsvm {
namespace {

/// Ten measurements are ten consecutive numbers, each once, in under one case in a thousand.
constexpr Index kLeastCount = 10;
/// Where chance gives this many repeats, it gives a tenth as many in under one case in 10,000.
constexpr double kTellingRepeats = 12;
constexpr Index kWidestSpread = 4;

struct Candidate : Suspect {
  bool whole = true;
  Index count = 0;
  Index first = 0;
  Index least = INT64_MAX;
  Index most = INT64_MIN;
  Index step = 0;  ///< divides every difference
  std::vector<Index> few;
  std::vector<bool> seen;

  void measure(double value) {
    whole = whole && std::abs(value) < 0x1p62 && value == static_cast<double>(Index(value));
    if (!whole) return;
    const auto number = static_cast<Index>(value);
    if (count++ == 0) first = number;
    least = std::min(least, number);
    most = std::max(most, number);
    if (step != 1) step = std::gcd(step, number - first);
    if (named_as_key && std::ssize(few) <= kFewValues && std::ranges::count(few, number) == 0) {
      few.push_back(number);
    }
  }

  [[nodiscard]] Index places() const { return step == 0 ? 1 : (most - least) / step + 1; }

  [[nodiscard]] bool may_count() const {
    return count >= kLeastCount && 2 * places() > count && places() <= kWidestSpread * count;
  }

  [[nodiscard]] bool counts() const {
    const Index repeats = count - std::count(seen.begin(), seen.end(), true);
    const auto room = static_cast<double>(places());
    const double by_chance =
        static_cast<double>(count) + room * std::expm1(-static_cast<double>(count) / room);
    return (repeats == 0 && places() == count) ||
           (by_chance >= kTellingRepeats && static_cast<double>(10 * repeats) <= by_chance);
  }
};

/// Calls `visit` on each candidate's values, and drops those that turn out not to be whole.
template <class Visit>
void each_value(MatrixBuilder& cells, Index slots, std::vector<Candidate>& candidates,
                Visit visit) {
  if (candidates.empty()) return;
  cells.each_block(slots, false, [&](const MatrixView& block) {
    with_values(block, [&](const auto* values) {
      for (Candidate& candidate : candidates) {
        for (Index row = 0; row < block.rows && candidate.whole; ++row) {
          const double value = values[row * slots + candidate.slot];
          if (!std::isnan(value)) visit(candidate, value);
        }
      }
    });
    std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.whole; });
  });
}

}  // namespace

bool is_name_of_key(std::string_view name) {
  std::size_t start = name.size();
  const auto is = [&](int (*test)(int), std::size_t at) {
    return test(static_cast<unsigned char>(name[at])) != 0;
  };
  while (start > 0 && is(std::isalpha, start - 1)) {
    --start;
    if (start > 0 && is(std::isupper, start) && is(std::islower, start - 1)) break;
  }
  const std::string word = lower_case(name.substr(start));
  return word == "id" || word == "key" || word == "uid" || word == "idx";
}

std::vector<Index> find_counters(MatrixBuilder& cells, Index slots,
                                 std::span<const Suspect> suspects) {
  std::vector<Candidate> candidates;
  for (const Suspect& suspect : suspects) candidates.push_back({suspect});
  each_value(cells, slots, candidates, [](Candidate& c, double value) { c.measure(value); });

  std::vector<Index> counters;
  std::erase_if(candidates, [&](const Candidate& candidate) {
    const bool key = std::ssize(candidate.few) > kFewValues;
    if (key) counters.push_back(candidate.slot);
    return key || !candidate.may_count();
  });
  for (Candidate& candidate : candidates) candidate.seen.resize(candidate.places());
  each_value(cells, slots, candidates, [](Candidate& c, double value) {
    c.seen[(static_cast<Index>(value) - c.least) / c.step] = true;
  });
  for (const Candidate& candidate : candidates) {
    if (candidate.counts()) counters.push_back(candidate.slot);
  }
  return counters;
}

}  // namespace batchsvm
