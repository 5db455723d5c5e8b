// Numbers, labels and categories, one cell at a time.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <random>

#include "host/data/dictionary.hpp"
#include "host/data/labels.hpp"
#include "host/data/text/scan.hpp"

namespace batchsvm {
namespace {

std::string random_text(std::mt19937& random, std::string_view letters, std::size_t length) {
  std::string text(length, ' ');
  for (char& c : text) c = letters[random() % letters.size()];
  return text;
}

TEST(Numbers, TheFastPathsRoundAsStrtodDoes) {
  constexpr std::string_view kDigits = "0123456789";
  std::mt19937 random(1);
  for (int i = 0; i < 50'000; ++i) {
    std::string cell = random() % 2 == 0 ? "-" : "";
    const std::size_t whole = 1 + random() % 12;
    const bool integer = random() % 3 == 0;
    cell += random_text(random, kDigits, whole);
    if (!integer) cell += "." + random_text(random, kDigits, random() % 12);
    const double expected = std::strtod(cell.c_str(), nullptr);
    const std::string text = cell + "," + random_text(random, "0.,-", 15);
    const char* stop = text.data() + cell.size();
    const char* end = text.data() + text.size();

    double value = 0;
    ASSERT_EQ(parse_leading(text.data(), end, '.', value), stop) << cell;
    ASSERT_EQ(value, expected) << cell;
    ASSERT_EQ(parse_short_integer(text.data(), stop, end, value), integer && whole <= 8) << cell;
    ASSERT_EQ(value, expected) << cell;
  }
}

TEST(Numbers, TheFastPathsTakeNothingThatStrtodRefuses) {
  std::mt19937 random(2);
  for (int i = 0; i < 50'000; ++i) {
    const std::string cell = random_text(random, "0019.-/:e\xB0", random() % 6);
    char* parsed = nullptr;
    std::strtod(cell.c_str(), &parsed);
    if (!cell.empty() && *parsed == '\0') continue;
    const std::string text = cell + std::string(16, ',');
    const char* stop = text.data() + cell.size();
    double value = 0;
    ASSERT_NE(parse_leading(text.data(), stop + 16, '.', value), stop) << cell;
    ASSERT_FALSE(parse_short_integer(text.data(), stop, stop + 16, value)) << cell;
  }
}

TEST(Numbers, SpreadsheetFormsAreRead) {
  const std::map<std::string_view, double> values = {
      {"+2.5", 2.5},       {"\u22122.5", -2.5}, {"(2.5)", -2.5},     {"$1,234.5", 1234.5},
      {"1.234,5", 1234.5}, {"1 234.5", 1234.5}, {"1'234.5", 1234.5}, {"2,5 \u20AC", 2.5},
      {"50%", 0.5},        {"1E-2", 0.01},      {"1e-999", 0},       {"1.234", 1.234}};
  for (const auto& [text, value] : values) {
    const Cell cell = read_cell(text, {});
    EXPECT_EQ(cell.kind, CellKind::number) << text;
    EXPECT_EQ(cell.value, value) << text;
  }
  for (const auto* text : {"1.2.3", "12,34,56", "--1", "1e", "0x10", "$", "2024-01-02"}) {
    EXPECT_EQ(read_cell(text, {}).kind, CellKind::text) << text;
  }
}

TEST(Numbers, TheStyleSettlesAThousandsMark) {
  EXPECT_EQ(read_cell("1,234", {}).kind, CellKind::ambiguous);
  EXPECT_EQ(read_cell("1,234", {'.', true}).value, 1234);
  EXPECT_EQ(read_cell("1,234", {',', false}).value, 1.234);
  EXPECT_EQ(read_cell("1.234", {',', false}).kind, CellKind::ambiguous);
}

TEST(Labels, SortByValueOnlyIfAllAreNumbers) {
  using Texts = std::vector<std::string>;
  const Classes numbers = sort_classes(Texts{"10", "+1", "9", "1.0"});
  EXPECT_EQ(numbers.names, (Texts{"+1", "9", "10"}));
  EXPECT_EQ(numbers.of_label, (std::vector{2, 0, 1, 0}));
  EXPECT_EQ(find_class(numbers.names, "9.0"), 1);
  EXPECT_EQ(find_class(numbers.names, "8"), std::nullopt);
  EXPECT_EQ(sort_classes(Texts{"9", "b", "10"}).names, (Texts{"10", "9", "b"}));
  EXPECT_EQ(sort_classes(Texts{"True", "FALSE", "TRUE"}).names, (Texts{"FALSE", "True"}));
  EXPECT_EQ(sort_classes(Texts{"9007199254740993", "9007199254740992"}).names.size(), 2);
}

TEST(Dictionary, TellsApartTextsThatDifferInAnyOneByte) {
  Dictionary<std::string> dictionary;
  for (int round = 0; round < 2; ++round) {
    std::int32_t expected = 0;
    for (std::size_t length = 0; length < 40; ++length) {
      ASSERT_EQ(dictionary.code(std::string(length, 'a')), expected++);
      for (std::size_t at = 0; at < length; ++at) {
        ASSERT_EQ(dictionary.code(std::string(length, 'a').replace(at, 1, "b")), expected++);
      }
    }
  }
}

}  // namespace
}  // namespace batchsvm
