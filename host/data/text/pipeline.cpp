#include "host/data/text/pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace batchsvm {
namespace {

/// One thread reads and one collects, which keeps no more than this many parsers busy.
constexpr int kMaxParsers = 16;

struct TextChunk {
  std::string text;
  Index lines = 0;
  bool past_end = false;
  bool ready = false;
  std::exception_ptr error;
};

/// Chunk k lives in slot k mod the number of slots. The calling thread collects the next chunk if
/// it is ready, and otherwise parses like the others.
class Pipeline {
 public:
  using Parse = std::function<void(std::string_view, std::size_t)>;

  Pipeline(TextSource& source, std::size_t slots, const Parse& parse)
      : source_(source), parse_(parse), chunks_(slots) {}

  ~Pipeline() {
    change([&] { stopped_ = true; });
  }

  void add_parser() {
    parsers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (!stopped_) parse_one_or_wait(lock);
    });
  }

  /// Waits for the next chunk in order, and returns its slot.
  std::size_t await() {
    const std::size_t slot = collected_ % chunks_.size();
    std::unique_lock lock(mutex_);
    while (!chunks_[slot].ready) parse_one_or_wait(lock);
    return slot;
  }

  [[nodiscard]] const TextChunk& chunk(std::size_t slot) const { return chunks_[slot]; }

  void recycle(std::size_t slot) {
    change([&] {
      chunks_[slot].ready = false;
      ++collected_;
    });
  }

 private:
  template <class Change>
  void change(Change apply) {
    const std::lock_guard lock(mutex_);
    apply();
    changed_.notify_all();
  }

  void parse_one_or_wait(std::unique_lock<std::mutex>& lock) {
    if (reading_ || stopped_ || taken_ == collected_ + chunks_.size()) {
      changed_.wait(lock);
      return;
    }
    const std::size_t slot = taken_++ % chunks_.size();
    reading_ = true;
    lock.unlock();
    read_and_parse(slot);
    lock.lock();
    chunks_[slot].ready = true;
    changed_.notify_all();
  }

  void read_and_parse(std::size_t slot) {
    TextChunk& chunk = chunks_[slot];
    try {
      chunk.past_end = !source_.next(chunk.text);
      if (chunk.past_end) return change([&] { stopped_ = true; });
      change([&] { reading_ = false; });
      parse_(chunk.text, slot);
      chunk.lines = count_lines(chunk.text);
    } catch (...) {
      chunk.error = std::current_exception();
      change([&] { stopped_ = true; });
    }
  }

  TextSource& source_;
  const Parse& parse_;
  std::vector<TextChunk> chunks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t taken_ = 0;
  std::size_t collected_ = 0;
  bool reading_ = false;
  bool stopped_ = false;
  std::vector<std::jthread> parsers_;  // last, so that they are joined first
};

}  // namespace

int reader_threads(const ReadOptions& options) {
  // Each holds about 4 MiB of text and parsed rows.
  const Index affordable = options.memory_limit > 0 ? options.memory_limit >> 25U : kMaxParsers;
  return static_cast<int>(
      std::clamp<Index>(std::min<Index>(options.threads, affordable), 1, kMaxParsers));
}

std::size_t pipeline_slots(const ReadOptions& options) { return 3 * reader_threads(options) - 2; }

void run_pipeline(TextSource& source, const ReadOptions& options,
                  const std::function<void(std::string_view, std::size_t)>& parse,
                  const std::function<void(std::size_t, ChunkPlace)>& collect) {
  constexpr std::size_t kWorthAThread = 256U << 10U;
  const bool small = source.head_is_all() && source.head().size() < kWorthAThread;
  Pipeline pipeline(source, pipeline_slots(options), parse);
  for (int i = 1; i < reader_threads(options) && !small; ++i) pipeline.add_parser();

  for (Index line = source.first_line();;) {
    const std::size_t slot = pipeline.await();
    const TextChunk& chunk = pipeline.chunk(slot);
    try {
      if (chunk.error) std::rethrow_exception(chunk.error);
      if (chunk.past_end) return;
      collect(slot, {chunk.text, line});
    } catch (const TextError& error) {
      source.fail(error, chunk.text, line);
    }
    line += chunk.lines;
    pipeline.recycle(slot);
    if (options.progress) options.progress(source.fraction());
  }
}

}  // namespace batchsvm
