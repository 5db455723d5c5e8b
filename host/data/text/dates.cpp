#include "host/data/text/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "host/data/text/numbers.hpp"

namespace batchsvm {
namespace {

using namespace std::string_view_literals;

constexpr double kDaySeconds = 86400;
constexpr std::size_t kLongestDate = 64;
constexpr std::ptrdiff_t kLongestZone = 4;
/// Years of two digits lie in 1969 to 2068, as in POSIX.
constexpr int kFirstShortYear = 69;
constexpr std::array kMonths = {"january"sv,   "february"sv, "march"sv,    "april"sv,
                                "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                "september"sv, "october"sv,  "november"sv, "december"sv};
constexpr std::array kWeekdays = {"monday"sv, "tuesday"sv,  "wednesday"sv, "thursday"sv,
                                  "friday"sv, "saturday"sv, "sunday"sv};

constexpr char lower(char c) { return static_cast<char>(c | ' '); }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

struct Field {
  int value = 0;
  int digits = 0;

  [[nodiscard]] bool is_short() const { return digits == 1 || digits == 2; }
  [[nodiscard]] bool is_year() const { return digits == 2 || digits == 4; }
  [[nodiscard]] int year() const {
    return digits == 4 ? value : value + (value < kFirstShortYear ? 2000 : 1900);
  }
};

/// Each method moves past what it finds, and otherwise stays.
struct Scanner {
  std::string_view rest;

  char take(std::string_view any_of) {
    if (rest.empty() || std::ranges::find(any_of, rest[0]) == any_of.end()) return 0;
    const char found = rest[0];
    rest.remove_prefix(1);
    return found;
  }

  void skip(std::string_view any_of) {
    while (take(any_of) != 0) {
    }
  }

  Field number() {
    Field field;
    for (; !rest.empty() && is_digit(rest[0]) && field.digits < 9; rest.remove_prefix(1)) {
      field = {10 * field.value + (rest[0] - '0'), field.digits + 1};
    }
    return field;
  }

  /// Which of the words, from 1, in any case and cut to no fewer than three letters; or 0.
  int word(std::span<const std::string_view> words) {
    const std::string_view found(rest.begin(), std::ranges::find_if_not(rest, is_letter));
    for (std::size_t i = 0; i < words.size() && !found.empty(); ++i) {
      if (found.size() >= std::min<std::size_t>(3, words[i].size()) &&
          std::ranges::equal(found, words[i].substr(0, found.size()), {}, lower)) {
        rest.remove_prefix(found.size());
        return static_cast<int>(i + 1);
      }
    }
    return 0;
  }
};

double days_of(int year, int month, int day) {
  using namespace std::chrono;
  const year_month_day date(std::chrono::year{year}, std::chrono::month(month),
                            std::chrono::day(day));
  return date.ok() ? static_cast<double>(sys_days(date).time_since_epoch().count()) : NAN;
}

Date plain(double days) { return {days, days}; }

/// Seconds that the zone is ahead of UTC, or NaN.
double read_zone(Scanner& text) {
  // A name such as "CST" stands for several zones, so only an offset counts.
  const auto name = std::ranges::find_if_not(text.rest, is_letter) - text.rest.begin();
  if (name > kLongestZone) return NAN;
  if (std::ranges::any_of(text.rest.substr(0, name), [](char c) { return c == lower(c); }))
    return NAN;
  text.rest.remove_prefix(name);
  const char sign = text.take("+-");
  if (sign == 0) return 0;
  const Field first = text.number();
  const bool joined = first.digits == 4;
  if (!joined && !first.is_short()) return NAN;
  const int hours = joined ? first.value / 100 : first.value;
  const int minutes = joined ? first.value % 100 : (text.take(":") != 0 ? text.number().value : 0);
  text.skip(" ");
  text.word(std::array{"utc"sv});
  return (sign == '-' ? -60.0 : 60.0) * (60.0 * hours + minutes);
}

/// All the rest of the text, as a part of a day, or NaN.
double read_time(Scanner text) {
  Field hour = text.number();
  if (!hour.is_short() || text.take(":") == 0) return NAN;
  const Field minute = text.number();
  const Field second = text.take(":") != 0 ? text.number() : Field{0, 2};
  if (minute.digits != 2 || second.digits != 2 || minute.value > 59 || second.value > 60)
    return NAN;
  double fraction = 0;
  if (text.take(".,") != 0) {
    const Field part = text.number();
    fraction = part.value / std::pow(10.0, part.digits);
  }
  text.skip(" \u202F\u00A0");
  if (const int half = text.word(std::array{"am"sv, "pm"sv}); half > 0) {
    if (hour.value > 12) return NAN;
    hour.value = hour.value % 12 + 12 * (half - 1);
    text.skip(" ");
  }
  const double zone = read_zone(text);
  if (!text.rest.empty()) return NAN;
  return (3600 * hour.value + 60 * minute.value + second.value + fraction - zone) / kDaySeconds;
}

/// "March 5, 2024" or "Mar 2024", after the month.
Date read_after_month(Scanner& text, int month) {
  text.skip(" .-/");
  const Field first = text.number();
  if (first.digits == 4) return plain(days_of(first.value, month, 1));
  text.word(std::array{"st"sv, "nd"sv, "rd"sv, "th"sv});
  text.skip(" ,-/");
  const Field year = text.number();
  return plain(first.is_short() && year.is_year() ? days_of(year.year(), month, first.value) : NAN);
}

/// "5 March 2024", "05-Mar-24" or "2024-Mar-05", after the first number.
Date read_named_month(Scanner& text, Field first) {
  text.word(std::array{"st"sv, "nd"sv, "rd"sv, "th"sv});
  text.skip(" .-/");
  const int month = text.word(kMonths);
  text.skip(" .,-/");
  Field last = text.number();
  if (first.digits == 4) std::swap(first, last);
  return plain(first.is_short() && last.is_year() ? days_of(last.year(), month, first.value) : NAN);
}

Date read_day(Scanner& text) {
  if (text.word(kWeekdays) > 0) text.skip(" ,.");
  if (const int month = text.word(kMonths); month > 0) return read_after_month(text, month);
  const Field first = text.number();
  const Scanner after_first = text;
  const char mark = text.take("-/.");
  const Field second = text.number();
  if (mark == 0 || second.digits == 0) return read_named_month(text = after_first, first);
  if (!second.is_short()) return plain(NAN);
  if (text.take({&mark, 1}) == 0) {
    const bool month_only = first.digits == 4 && second.digits == 2 && mark == '-';
    return plain(month_only ? days_of(first.value, second.value, 1) : NAN);
  }
  const Field third = text.number();
  if (first.digits == 4) {
    return plain(third.is_short() ? days_of(first.value, second.value, third.value) : NAN);
  }
  const bool version = mark != '/' && third.digits == 2 && first.digits + second.digits < 4;
  if (!first.is_short() || !third.is_year() || version) return plain(NAN);  // such as 1.2.10
  return {days_of(third.year(), second.value, first.value),
          days_of(third.year(), first.value, second.value)};
}

Date read_day_and_time(std::string_view cell) {
  Scanner text{cell};
  const Date day = read_day(text);
  if (text.rest.empty()) return day;
  text.skip("T, ");
  const double time = read_time(text);
  return {day.day_first + time, day.month_first + time};
}

/// The commonest two forms, "2024-03-05" and "2024-03-05 14:30:00", by position; or else NaN.
double read_iso(std::string_view cell) {
  constexpr std::size_t kDay = 10;
  constexpr std::size_t kDayAndTime = 19;
  if ((cell.size() != kDay && cell.size() != kDayAndTime) || cell[4] != '-' || cell[7] != '-') {
    return NAN;
  }
  bool digits = true;
  const auto two = [&](std::size_t at) {
    digits = digits && is_digit(cell[at]) && is_digit(cell[at + 1]);
    return 10 * (cell[at] - '0') + (cell[at + 1] - '0');
  };
  double days = days_of(100 * two(0) + two(2), two(5), two(8));
  if (cell.size() == kDayAndTime) {
    const bool marks =
        (cell[kDay] == ' ' || cell[kDay] == 'T') && cell[13] == ':' && cell[16] == ':';
    if (!marks || two(14) > 59 || two(17) > 60) return NAN;
    days += (3600 * two(11) + 60 * two(14) + two(17)) / kDaySeconds;
  }
  return digits ? days : NAN;
}

/// As C writes it: "Tue Mar  5 14:30:00 2024".
bool has_year_last(std::string_view cell) {
  if (!is_letter(cell[0])) return false;
  const std::size_t last = cell.rfind(' ') + 1;
  return cell.size() - last == 4 && is_digit(cell[last]) && cell.find(':') < last &&
         cell.find(' ') < cell.find(':');
}

std::string with_year_before_time(std::string_view cell) {
  const std::size_t time = cell.rfind(' ', cell.find(':'));
  const std::size_t year = cell.rfind(' ');
  return fmt::format("{}{}{}", cell.substr(0, time), cell.substr(year),
                     cell.substr(time, year - time));
}

}  // namespace

double Date::in_order(DateOrder order) const {
  if (order == DateOrder::day_first) return day_first;
  if (order == DateOrder::month_first || std::isnan(day_first)) return month_first;
  return std::isnan(month_first) || day_first == month_first ? day_first : NAN;
}

std::optional<Date> read_date(std::string_view cell) {
  if (cell.size() < 4 || cell.size() > kLongestDate) return std::nullopt;
  // Every cell of a key comes here, and few have a gap or a mark where a date has its first.
  const auto mark = std::ranges::find_if_not(cell, is_letter(cell[0]) ? is_letter : is_digit);
  if (mark == cell.end() || (is_letter(cell[0]) && is_digit(*mark)) || *mark == '@') {
    return std::nullopt;
  }
  if (const double days = read_iso(cell); !std::isnan(days)) return plain(days);
  const Date date = cell[1] == ':' || cell[2] == ':' ? plain(read_time({cell}))
                    : has_year_last(cell) ? read_day_and_time(with_year_before_time(cell))
                                          : read_day_and_time(cell);
  if (std::isnan(date.day_first) && std::isnan(date.month_first)) return std::nullopt;
  return date;
}

std::string date_text(double days) {
  using namespace std::chrono;
  const sys_seconds time{seconds(std::llround(days * kDaySeconds))};
  const auto midnight = floor<std::chrono::days>(time);
  const year_month_day date(midnight);
  const std::string day =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const hh_mm_ss clock(time - midnight);
  return time == midnight ? day
                          : fmt::format("{} {:02}:{:02}:{:02}", day, clock.hours().count(),
                                        clock.minutes().count(), clock.seconds().count());
}

void DateEvidence::add(const Date& date, std::string_view cell) {
  if (date.day_first == date.month_first) return;
  std::string& example = std::isnan(date.month_first) ? day_first
                         : std::isnan(date.day_first) ? month_first
                                                      : either;
  if (example.empty()) example = cell;
}

void DateEvidence::add(const DateEvidence& other) {
  if (day_first.empty()) day_first = other.day_first;
  if (month_first.empty()) month_first = other.month_first;
  if (either.empty()) either = other.either;
}

DateOrder DateEvidence::order() const {
  if (day_first.empty() == month_first.empty()) return DateOrder::unknown;
  return day_first.empty() ? DateOrder::month_first : DateOrder::day_first;
}

}  // namespace batchsvm
