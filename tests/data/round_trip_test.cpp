// Random rows, written in random styles, come back exactly: for any number of threads, under a
// memory limit, through a model's schema and through a converted file.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "host/data/output/write.hpp"
#include "tests/data/support.hpp"

namespace batchsvm::testing {
namespace {

struct Sample {
  std::string text;
  std::vector<Row> rows;
};

class RoundTrip : public ::testing::TestWithParam<int> {
 protected:
  Index below(Index bound) { return static_cast<Index>(random_() % bound); }

  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Whole in the first rows, so that the matrix widens from float32 part-way.
  double number(Index row) {
    const auto whole = static_cast<double>(below(2'000'001) - 1'000'000);
    if (row < rows_ * 9 / 10) return whole;
    return any_of(
        {0.0, whole / 100, whole / 7, std::ldexp(whole, static_cast<int>(below(99)) - 70)});
  }

  Sample libsvm() {
    Sample sample;
    const Index cols = any_of({6, 5000});
    const Index base = below(2);
    for (Index i = 0; i < rows_; ++i) {
      Row& row = sample.rows.emplace_back(Row{std::to_string(i % 3 - 1)});
      std::vector<std::string> pairs;
      for (Index j = i == 0 ? 0 : below(cols); j < cols; j += 1 + below(cols / 4)) {
        const double value = number(i);
        if (value != 0) row.values.emplace_back(j, value);
        pairs.push_back(fmt::format(" {}:{}", j + base, value));
      }
      if (below(4) == 0) std::ranges::shuffle(pairs, random_);
      sample.text += row.label;
      for (const std::string& pair : pairs) sample.text += pair;
      sample.text += any_of({"", "", " ", " # 1:2"}) + line_end_;
    }
    return sample;
  }

  /// Three numbers, a category whose texts need quotes, and a label.
  Sample table() {
    const char delimiter = any_of({',', ';', '\t'});
    const char decimal = delimiter == ',' ? '.' : any_of({'.', ','});
    const Index categories = any_of({2, 30});  // dense or CSR
    Sample sample{fmt::format("a{0}b{0}c{0}kind{0}y{1}", delimiter, line_end_)};
    for (Index i = 0; i < rows_; ++i) {
      Row& row = sample.rows.emplace_back(Row{i % 2 == 0 ? "no" : "yes"});
      for (Index j = 0; j < 3; ++j) {
        const double value = i == 0 ? 0.5 : number(i);
        if (value != 0) row.values.emplace_back(j, value);
        std::string cell = fmt::format("{}", value);
        std::ranges::replace(cell, '.', decimal);
        sample.text += fmt::format(fmt::runtime(any_of({"{}", "{}", " {} ", "\"{}\""})), cell);
        sample.text += delimiter;
      }
      const Index category = i < categories ? i : below(categories);
      row.values.emplace_back(3 + category, 1);
      sample.text += fmt::format("\"{:02}{}\"\"x{}y\"{}{}{}", category, delimiter, line_end_,
                                 delimiter, row.label, line_end_);
    }
    return sample;
  }

  static void expect_rows(const Sample& sample) {
    const MemoryFile file(sample.text);
    const Data data = read_data({.path = file.path()});
    EXPECT_TRUE(rows_of(data) == sample.rows);
    for (const ReadOptions& options :
         {ReadOptions{.path = file.path(), .threads = 3},
          {.path = file.path(), .memory_limit = 1 << 20, .spill_folder = ::testing::TempDir()}}) {
      const Data again = read_data(options);
      EXPECT_TRUE(again.schema == data.schema);
      EXPECT_TRUE(rows_of(again) == sample.rows);
    }
    EXPECT_TRUE(rows_for_model({.path = file.path(), .threads = 3}, data) == sample.rows);
    const MemoryFile converted(data);
    EXPECT_TRUE(rows_of(read_data({.path = converted.path()})) == sample.rows);
  }

 private:
  std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
  Index rows_ = GetParam() % 8 == 0 ? 40'000 : 60 + below(200);  // the first spans many chunks
  std::string line_end_ = any_of({"\n", "\r\n", "\r"});
};

TEST_P(RoundTrip, LibsvmText) { expect_rows(libsvm()); }
TEST_P(RoundTrip, Table) { expect_rows(table()); }
INSTANTIATE_TEST_SUITE_P(Seeds, RoundTrip, ::testing::Range(0, 24));

Precision precision_of(std::string_view text) {
  const MemoryFile file(text);
  return read_data({.path = file.path()}).source.shards[0].data.x.precision;
}

TEST(Reading, TextIsFloat32OnlyWhereThatLosesNothing) {
  EXPECT_EQ(precision_of("0.5,0\n16777216,1\n"), Precision::float32);
  EXPECT_EQ(precision_of("0.5,0\n16777217,1\n"), Precision::float64);
  EXPECT_EQ(precision_of("0 1:0.1\n1 1:1\n"), Precision::float64);
}

TEST(Reading, RefillUsesOnlyTheRowsThatTrain) {
  // Long enough for several threads to encode. The second column is its row's fold, or missing.
  constexpr Index kRows = 200'000;
  std::string text;
  std::vector<Fold> folds;
  for (Index i = 0; i < kRows; ++i) {
    folds.push_back(i % 2);
    text += fmt::format("1,{},{}\n", i % 1000 < 2 ? "" : std::to_string(i % 2), i % 2);
  }
  const MemoryFile file(text);
  const Data data = read_data({.path = file.path(), .threads = 3, .refillable = true});
  const auto* values = static_cast<const double*>(data.source.shards[0].data.x.values);
  for (const auto& [skipped, fill] : {std::pair(0, 1.0), {1, 0.0}, {kNoFold, 0.5}}) {
    data.refill(folds, skipped);
    for (Index i = 0; i < kRows; ++i)
      ASSERT_EQ(values[2 * i + 1], i % 1000 < 2 ? fill : i % 2) << i;
  }
}

TEST(Reading, TheOtherColumnsCloseUpAroundACounter) {
  std::string text = "a,n,b,y\n";
  std::vector<Row> rows;
  for (int i = 0; i < 100'000; ++i) {
    const Row& row =
        rows.emplace_back(Row{i % 2 == 0 ? "no" : "yes", {{0, i + 0.1}, {1, -0.5 - i}}});
    text += fmt::format("{},{},{},{}\n", row.values[0].second, i, row.values[1].second, row.label);
  }
  const MemoryFile file(text);
  for (const Index limit : {0, 1 << 20}) {
    const ReadOptions options{
        .path = file.path(), .memory_limit = limit, .spill_folder = ::testing::TempDir()};
    EXPECT_TRUE(rows_of(read_data(options)) == rows);
  }
}

TEST(Writing, TargetsComeBackFromEachFormat) {
  const std::vector values = {0.5, 1.5, 2.5};
  const std::vector targets = {-1.0 / 3, 2e-300, 7.0};
  const Dataset rows{.x = {.rows = 3, .cols = 1, .values = values.data()},
                     .targets = targets.data()};
  for (const Format format : {Format::table, Format::libsvm, Format::array}) {
    const MemoryFile file;
    const MemoryFile column;
    const std::string labels = format == Format::array ? column.path() : "";
    RowWriter writer({.path = file.path(), .labels = labels, .format = format, .targets = true},
                     rows.x);
    writer.write(rows);
    writer.commit();
    const Data data = read_data({.path = file.path(), .labels = labels, .regression = true});
    ASSERT_EQ(data.source.rows(), 3);
    EXPECT_TRUE(std::ranges::equal(std::span(data.source.shards[0].data.targets, 3), targets));
  }
}

TEST(Reading, AColumnThatStartsEmptyGetsItsTypeLater) {
  std::string text = "x,number,word,y\n";
  for (int i = 0; i < 200'000; ++i) text += i % 2 == 0 ? "1,,,0\n" : "2,,,1\n";
  const MemoryFile file(text + "1,2,red,0\n1,5,red,1\n");
  const Data data = read_data({.path = file.path(), .threads = 2});
  EXPECT_EQ(feature_names(data.schema),
            (std::vector<std::string>{"x", "number", "word=(missing)", "word=red"}));
  EXPECT_TRUE(rows_of(data)[0] == (Row{"0", {{0, 1}, {1, 3.5}, {2, 1}}}));
}

}  // namespace
}  // namespace batchsvm::testing
