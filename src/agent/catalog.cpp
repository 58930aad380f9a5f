#include "agent/catalog.h"

namespace cairn::jvm {
namespace {

std::uint64_t word_of(ledger::Text text) { return std::uint64_t{text.offset} << 32 | text.length; }

std::string_view bytes_of(std::span<const std::uint32_t> frames) {
  return {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()};
}

}  // namespace

TraceId Catalog::trace_of(JNIEnv& jni, std::span<const jvmtiFrameInfo> frames,
                          std::uint32_t thread) {
  std::vector<std::uint32_t> numbers;
  numbers.reserve(frames.size());
  std::unique_lock lock(mutex_);
  for (const jvmtiFrameInfo& frame : frames) {
    const WordPair place{reinterpret_cast<std::uint64_t>(frame.method),
                         static_cast<std::uint64_t>(frame.location)};
    auto found = frames_by_place_.find(place);
    if (found == frames_by_place_.end()) {
      lock.unlock();
      const FrameName name = name_of_frame(jvmti_, jni, frame);
      lock.lock();
      found = frames_by_place_.try_emplace(place, intern_frame(name)).first;
    }
    numbers.push_back(found->second);
  }
  return intern_trace(numbers, thread);
}

std::uint32_t Catalog::site_of(TraceId trace, jclass type) {
  const std::string name = name_of_class(jvmti_, type);
  const std::lock_guard lock(mutex_);
  const ledger::Text text = intern_text(name);
  const WordPair key{static_cast<std::uint64_t>(trace), word_of(text)};
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
  return sites_[key] = books_.add(ledger::kJavaSites,
                                  ledger::JavaSite{.type = text, .trace = traces_[key.first]});
}

ledger::Text Catalog::intern_text(std::string_view text) {
  if (text.empty()) return {};
  if (const auto found = texts_.find(text); found != texts_.end()) return found->second;
  const ledger::Text added = books_.add_text(text);
  return texts_[books_.text(added)] = added;
}

std::uint32_t Catalog::intern_frame(const FrameName& name) {
  const ledger::JavaFrame row{intern_text(name.function), intern_text(name.file), name.line};
  // An offset tells a text from all others, except the empty one from the first.
  const std::uint64_t file = row.file.length == 0 ? 0 : row.file.offset + 1;
  const WordPair key{word_of(row.function), file << 32 | row.line};
  if (const auto found = frames_by_name_.find(key); found != frames_by_name_.end()) {
    return found->second;
  }
  return frames_by_name_[key] = books_.add(ledger::kJavaFrames, row);
}

TraceId Catalog::intern_trace(std::span<const std::uint32_t> frames, std::uint32_t thread) {
  // Past the cap a new trace is cut short, and well past it, to nothing.
  constexpr std::size_t kShortenedFrames = 2;
  for (;;) {
    const auto found = trace_ids_.find(TraceKey(bytes_of(frames), thread));
    if (found != trace_ids_.end()) return found->second;
    if (traces_.size() < max_traces_) break;
    const std::size_t most =
        traces_.size() < ledger::most_sites(max_traces_) ? kShortenedFrames : 0;
    if (frames.size() <= most) break;
    frames = frames.first(most);
    books_.header().gaps.shortened_stacks = 1;
  }
  const std::uint32_t first = books_.append(ledger::kJavaTraces, frames);
  traces_.push_back({first, static_cast<std::uint32_t>(frames.size()), thread});
  const auto stored = books_.rows<std::uint32_t>(ledger::kJavaTraces).subspan(first);
  return trace_ids_[TraceKey(bytes_of(stored), thread)] = static_cast<TraceId>(traces_.size() - 1);
}

}  // namespace cairn::jvm
