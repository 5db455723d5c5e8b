// Numbers the labels of an array in one pass, where numpy.unique would sort all of them.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/python/module.hpp"

namespace batchsvm::python {
namespace {

using Codes = nb::ndarray<std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Numbers the keys in the order in which they first appear, and returns those first rows.
template <class KeyOfRow, class Key = std::invoke_result_t<KeyOfRow, std::size_t>,
          class Hash = std::hash<Key>>
std::vector<std::size_t> number_keys(std::span<std::int32_t> codes, KeyOfRow key_of_row,
                                     Hash hash = {}) {
  struct Seen {
    Key key{};
    std::int32_t code = -1;
  };
  // A direct-mapped cache before the map: with few classes, a row costs one predictable branch.
  constexpr unsigned kCacheBits = 10;
  std::array<Seen, 1U << kCacheBits> cache;
  std::unordered_map<Key, std::int32_t, Hash> known(0, hash);
  std::vector<std::size_t> first_rows;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const Key key = key_of_row(row);
    Seen& seen = cache[(hash(key) * 0x9E3779B97F4A7C15ULL) >> (64 - kCacheBits)];
    if (seen.code < 0 || seen.key != key) [[unlikely]] {
      const auto [entry, added] = known.try_emplace(key, static_cast<std::int32_t>(known.size()));
      if (added) first_rows.push_back(row);
      seen = {key, entry->second};
    }
    codes[row] = seen.code;
  }
  return first_rows;
}

template <class Word>
std::vector<std::size_t> number_words(const char* items, std::span<std::int32_t> codes) {
  return number_keys(codes, [items](std::size_t row) {
    Word word;
    std::memcpy(&word, items + row * sizeof word, sizeof word);
    return word;
  });
}

struct Object {
  nb::handle handle;
  bool operator==(const Object& other) const {
    return handle.is(other.handle) || handle.equal(other.handle);
  }
};

std::vector<std::size_t> number_objects(const char* items, std::span<std::int32_t> codes) {
  return number_keys(
      codes,
      [items](std::size_t row) { return Object{reinterpret_cast<PyObject* const*>(items)[row]}; },
      [](const Object& object) { return static_cast<std::size_t>(nb::hash(object.handle)); });
}

/// `labels` is a contiguous NumPy array. Items other than objects are compared by their bits.
std::vector<std::size_t> number_items(nb::handle labels, const Codes& out) {
  // By address, because DLPack describes neither strings nor objects.
  const auto* items =
      static_cast<const char*>(PyLong_AsVoidPtr(labels.attr("ctypes").attr("data").ptr()));
  const auto width = nb::cast<std::size_t>(labels.attr("itemsize"));
  const std::span codes(out.data(), out.size());
  if (nb::cast<char>(labels.attr("dtype").attr("kind")) == 'O') return number_objects(items, codes);
  const WithoutGil released;
  switch (width) {
    case 1:
      return number_words<std::uint8_t>(items, codes);
    case 2:
      return number_words<std::uint16_t>(items, codes);
    case 4:
      return number_words<std::uint32_t>(items, codes);
    case 8:
      return number_words<std::uint64_t>(items, codes);
    default:
      return number_keys(
          codes, [=](std::size_t row) { return std::string_view(items + row * width, width); });
  }
}

void renumber(const Codes& codes, const std::vector<std::int32_t>& new_codes) {
  for (std::int32_t& code : std::span(codes.data(), codes.size())) code = new_codes[code];
}

}  // namespace

void bind_labels(nb::module_& module) {
  module.def("number_items", number_items);
  module.def("renumber", renumber, ReleaseGil());
}

}  // namespace batchsvm::python
