// Parses the chunks of a text on several threads, and collects the results in order.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "host/data/read.hpp"
#include "host/data/text/text_source.hpp"

namespace batchsvm {

/// How many threads a reader uses: those asked for, as far as the memory limit allows.
int reader_threads(const ReadOptions& options);

/// How many chunks may be under way at once.
std::size_t pipeline_slots(const ReadOptions& options);

/// A chunk's text, and the line that it starts on.
struct ChunkPlace {
  std::string_view text;
  Index line = 1;

  [[nodiscard]] Index line_of(const char* where) const {
    return line + count_lines({text.begin(), where});
  }
};

/// `parse` runs on any thread, and then `collect` on the calling thread, in the order of the text.
/// Both get the chunk's slot. A TextError from either becomes an InputError with file and line.
void run_pipeline(TextSource& source, const ReadOptions& options,
                  const std::function<void(std::string_view text, std::size_t slot)>& parse,
                  const std::function<void(std::size_t slot, ChunkPlace place)>& collect);

/// The same, with a `Parsed` for each slot.
template <class Parsed, class Parse, class Collect>
void parse_chunks(TextSource& source, const ReadOptions& options, Parse parse, Collect collect) {
  struct alignas(128) Slot {  // threads write to neighbouring slots
    Parsed parsed;
  };
  std::vector<Slot> slots(pipeline_slots(options));
  run_pipeline(
      source, options,
      [&](std::string_view text, std::size_t slot) { parse(text, slots[slot].parsed); },
      [&](std::size_t slot, ChunkPlace place) { collect(slots[slot].parsed, place); });
}

}  // namespace batchsvm
