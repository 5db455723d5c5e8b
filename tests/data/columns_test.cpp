// Dates, counters and vocabularies, on random columns.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <ctime>
#include <map>
#include <random>
#include <set>

#include "host/data/tables/corpus.hpp"
#include "host/data/tables/counters.hpp"
#include "host/data/text/dates.hpp"

namespace batchsvm {
namespace {

TEST(Dates, ReadBackWhatStrftimeWrites) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto time = static_cast<std::time_t>(random() % 3'000'000'000);
    std::tm parts{};
    gmtime_r(&time, &parts);
    for (const auto& [form, order] : {std::pair("%F %T", DateOrder::unknown),
                                      {"%Y/%m/%dT%T+00:00", DateOrder::unknown},
                                      {"%a, %d %b %Y %T GMT", DateOrder::unknown},
                                      {"%c", DateOrder::unknown},
                                      {"%a %b %d %T +0000 %Y", DateOrder::unknown},
                                      {"%d.%m.%y %T", DateOrder::day_first},
                                      {"%-m/%-d/%Y %-I:%M:%S %p", DateOrder::month_first}}) {
      std::array<char, 64> text{};
      std::strftime(text.data(), text.size(), form, &parts);
      const std::optional<Date> date = read_date(text.data());
      ASSERT_TRUE(date) << text.data();
      ASSERT_EQ(std::llround(date->in_order(order) * 86400), time) << text.data();
      ASSERT_EQ(read_date(date_text(date->in_order(order)))->day_first, date->in_order(order));
    }
  }
}

TEST(Dates, ZonesCountAndCodesAreNoDates) {
  EXPECT_DOUBLE_EQ(read_date("1970-01-02 01:30+01:30")->day_first, 1);
  EXPECT_DOUBLE_EQ(read_date("06:00")->day_first, 0.25);
  EXPECT_TRUE(std::isnan(read_date("01/02/2024")->in_order(DateOrder::unknown)));
  for (const char* text : {"2023-02-29", "1.2.10", "10-19", "March", "May 5", "555-12-3456", "2:1",
                           "192.168.1.1", "13/13/2024", "2024-01-02 soon", "mon", "2024"}) {
    EXPECT_FALSE(read_date(text)) << text;
  }
}

bool is_counter(std::vector<double> values) {
  MatrixBuilder cells({}, std::nullopt);
  cells.append(Block{.rows = std::ssize(values), .values = std::move(values)});
  return !find_counters(cells, 1, std::array{Suspect{0, false}}).empty();
}

TEST(Counters, AreToldFromMeasurementsOfAnyRange) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    const std::size_t rows = 60 + random() % 500;
    const std::size_t range = 1 + random() % (6 * rows);
    std::vector<double> measured(rows);
    std::vector<double> counted(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      measured[i] = static_cast<double>(random() % range);
      counted[i] = (i == 0 ? -50 : counted[i - 1]) + (random() % 4 == 0 ? 6 : 3);
    }
    std::ranges::sort(measured);
    std::ranges::shuffle(counted, random);
    ASSERT_FALSE(is_counter(measured)) << trial;
    ASSERT_TRUE(is_counter(counted)) << trial;
  }
}

TEST(Vocabulary, KeepsTheCommonestTermsUnderAnyLimits) {
  std::mt19937_64 random(3);
  Corpus corpus({});
  ChunkWords words;
  std::map<std::string, Index> rows_with;
  std::vector<Fold> folds;
  for (int row = 0; row < 3000; ++row) {
    std::string text;
    std::string previous;
    std::set<std::string> terms;
    for (auto length = random() % 9; length > 0; --length) {
      const std::string word = fmt::format("w{}", random() % (1 + random() % 200));
      terms.insert({word, previous.empty() ? word : fmt::format("{} {}", previous, word)});
      (text += previous = word) += ", ";
    }
    words.add_cell(text);
    folds.push_back(row % 5 == 0 ? kTestFold : 0);
    if (folds.back() == kTestFold) continue;
    for (const std::string& term : terms) ++rows_with[term];
  }
  corpus.append(words);

  for (const VocabularyLimits limits : {VocabularyLimits{}, {kMaxTerms, 500}, {700, 500}}) {
    for (Index least = 1; std::ssize(rows_with) > limits.terms; ++least) {
      std::erase_if(rows_with, [&](const auto& term) { return term.second < least; });
    }
    const auto vocabulary = corpus.fit(folds, 2, limits);
    ASSERT_EQ(vocabulary->size(), std::ssize(rows_with));
    Index term = 0;
    for (const auto& [text, rows] : rows_with) {
      ASSERT_EQ(vocabulary->text(term), text);
      ASSERT_EQ(vocabulary->rows_with(term++), rows);
    }
  }
}

}  // namespace
}  // namespace batchsvm
