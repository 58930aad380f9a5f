#include "guest/jvm/catalog.h"
#include "guest/session/sibling_tree.h"
#include "guest/session/thread_names.h"

namespace cairn::jvm {
namespace {

std::uint64_t word_of(ledger::Text text) { return std::uint64_t{text.offset} << 32 | text.length; }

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
  const WordPair key{trace.word(), word_of(text)};
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
  const std::uint32_t site = file_.add_site({trace.node, trace.thread, text});
  require_room(site != 0);
  return sites_[key] = site;
}

std::uint32_t Catalog::number_of_thread(std::string_view name) {
  const std::lock_guard lock(mutex_);
  has_thread_names_ = true;
  return guest::intern_thread_name(file_, name);
}

void Catalog::warn(std::string_view clause, bool is_loss) {
  const std::lock_guard lock(mutex_);
  add_warning(file_, clause, is_loss);
}

ledger::Text Catalog::intern_text(std::string_view text) {
  if (text.empty()) return {};
  if (const auto found = texts_.find(text); found != texts_.end()) return found->second;
  const ledger::Text added = add_text(file_, text);
  return texts_[file_.text(added)] = added;
}

std::uint32_t Catalog::intern_frame(const FrameName& name) {
  const ledger::SourceFrame row{intern_text(name.function), intern_text(name.file), name.line,
                                Language::java};
  // An offset tells a text from all others, except the empty one from the first.
  const std::uint64_t file = row.file.length == 0 ? 0 : row.file.offset + 1;
  const WordPair key{word_of(row.function), file << 32 | row.line};
  if (const auto found = frames_by_name_.find(key); found != frames_by_name_.end()) {
    return found->second;
  }
  const ledger::Frame frame{.source = file_.count(ledger::kSourceFrames)};
  require_room(file_.append(ledger::kSourceFrames, row) && file_.append(ledger::kFrames, frame));
  return frames_by_name_[key] = file_.count(ledger::kFrames) - 1;
}

TraceId Catalog::intern_trace(std::span<const std::uint32_t> frames, std::uint32_t thread) {
  // Past the limit a new stack is cut short, and well past it, to nothing.
  constexpr std::size_t kShortenedFrames = 2;
  // Threads' names have a limit of their own, so that they never cause a stack to be shortened.
  const std::size_t count = has_thread_names_ ? stacks_.size() : traces_.size();
  const std::size_t most_frames = count < max_traces_                        ? frames.size()
                                  : count < ledger::most_stacks(max_traces_) ? kShortenedFrames
                                                                             : 0;
  const bool may_add = frames.size() <= most_frames;
  std::uint32_t node = 0;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (may_add) {
      node = guest::intern_callee(file_, node, *frame);
      require_room(node != 0);
    } else {
      guest::find_callee(file_, node, *frame, node);
      if (node == 0) break;
    }
  }
  const bool is_known =
      has_thread_names_ ? stacks_.contains(node) : traces_.contains({node, thread});
  if (may_add || (node != 0 && is_known)) {
    if (has_thread_names_ && is_known && !traces_.contains({node, thread}) &&
        traces_.size() - stacks_.size() >= ledger::most_stacks(max_traces_)) {
      thread = ledger::kOtherThreads;
    }
    stacks_.insert(node);
    traces_.insert({node, thread});
    return {node, thread};
  }
  file_.header().gaps.shortened_stacks = 1;
  return intern_trace(frames.first(frames.size() > kShortenedFrames ? kShortenedFrames : 0),
                      thread);
}

}  // namespace cairn::jvm
