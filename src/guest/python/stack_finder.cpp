#include "guest/python/stack_finder.h"

#include <new>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest::python {
namespace {

// The shape of a block that is no object.
constexpr std::uint64_t kPlainShape = 1;
// The key of a ledger's frame is its number with this bit, which no instruction's address has.
constexpr std::uint64_t kLedgerFrameKey = 1;

[[gnu::always_inline]] inline std::uintptr_t innermost_frame(std::uintptr_t thread_state) {
  const Layout& layout = interpreter.layout;
  const std::uintptr_t first = field(thread_state, layout.thread_frame);
  return layout.has_c_frames && first != 0 ? field(first, layout.c_frame_frame) : first;
}

[[gnu::always_inline]] inline std::uintptr_t caller_of(std::uintptr_t frame) {
  return field(frame, interpreter.layout.frame_previous);
}

// An address in the native frame of the innermost evaluation loop, which so needs no symbol.
std::uintptr_t evaluation_loop_of(std::uintptr_t thread_state) {
  const Layout& layout = interpreter.layout;
  std::uintptr_t frame = field(thread_state, layout.thread_frame);
  while (!layout.has_c_frames && frame != 0 &&
         field<std::uint8_t>(frame, layout.frame_owner) < kLeastCStackOwner) {
    frame = caller_of(frame);
  }
  return frame;
}

[[gnu::always_inline]] inline std::uint64_t shape_of_request(Anchor anchor) {
  if (this_request.kind != Request::of_object) return kPlainShape;
  return shape_of(cpu::without_signature(anchor[1]), this_request.size);
}

// The same for each code object that is made from the same source, as by repeated calls of eval.
std::uint32_t variant_frame(Position position, std::uint64_t shape) {
  const std::uint64_t hash = (shape * 0x9e3779b97f4a7c15 + position.offset) * 0xbf58476d1ce4e5b9;
  return ledger::kVariantFrame | static_cast<std::uint32_t>(hash >> 34);
}

}  // namespace

[[gnu::noinline]] std::uint32_t StackFinder::find(SiteFinder& native, Anchor anchor) {
  if (this_request.kind == Request::of_malloc) [[unlikely]] {
    return find_for_malloc(native, anchor);
  }
  const std::uintptr_t thread_state = this_request.thread_state;
  const std::uintptr_t frame = thread_state == 0 ? 0 : innermost_frame(thread_state);
  if (frame == 0) return kNoPythonCall;
  return __builtin_expect(this_request.size <= kLargestSmallBlock, 1)
             ? find_for_small_block(native, frame, anchor)
             : find_with_native_frames(native, thread_state, anchor);
}

[[gnu::noinline]] std::uint32_t StackFinder::find_for_malloc(SiteFinder& native, Anchor anchor) {
  hook_if_starting(anchor);
  const FrameAccess access;
  const std::uintptr_t thread_state = access.thread_state();
  if (thread_state == 0 || innermost_frame(thread_state) == 0) return kNoPythonCall;
  return find_with_native_frames(native, thread_state, anchor);
}

[[gnu::always_inline]] inline bool StackFinder::is_previous_stack(std::uintptr_t frame) const {
  if (code_deaths_ != ledger::load(all_code_deaths)) return false;
  const unsigned previous = interpreter.layout.frame_previous;
  for (const Step* step = steps_ + step_count_ - 1; step != steps_; --step) {
    if (frame == 0 || step->instruction != field(frame, kFrameInstruction)) return false;
    frame = field(frame, previous);
  }
  return frame == 0 || is_cut_;
}

[[gnu::always_inline]] inline std::uint32_t StackFinder::answer_with(StackCache::Entry& entry) {
  if (this_request.kind == Request::of_object) {
    this_request.type = entry.type;
    newest_entry_ = &entry;
  }
  return entry.value;
}

// The steps leave out the innermost frame, which changes most often, and is in the site's own key.
[[gnu::always_inline]] inline std::uint32_t StackFinder::find_for_small_block(SiteFinder& native,
                                                                              std::uintptr_t frame,
                                                                              Anchor anchor) {
  if (!is_previous_stack(caller_of(frame))) return find_after_change(native, frame, anchor);
  StackCache::Entry* const entry =
      cache_.find_at_home(path_, key_of_frame(frame), shape_of_request(anchor));
  return __builtin_expect(entry != nullptr, 1) ? answer_with(*entry)
                                               : find_after_change(native, frame, anchor);
}

[[gnu::noinline]] std::uint32_t StackFinder::find_after_change(SiteFinder& native,
                                                               std::uintptr_t frame,
                                                               Anchor anchor) {
  if (!follow(caller_of(frame))) return 0;
  const std::uint64_t shape = shape_of_request(anchor);
  // Entries may move here, since the hook has just checked the newest object.
  StackCache::Entry* const entry = cache_.find_and_promote(path_, key_of_frame(frame), shape);
  return entry != nullptr ? answer_with(*entry) : add_site(native, frame, shape, {}, path_);
}

[[gnu::noinline]] std::uint32_t StackFinder::find_with_native_frames(SiteFinder& native,
                                                                     std::uintptr_t thread_state,
                                                                     Anchor anchor) {
  const std::uintptr_t frame = innermost_frame(thread_state);
  if (!follow(caller_of(frame))) return 0;
  const std::span<const std::uint32_t> frames =
      native.frames_below(evaluation_loop_of(thread_state), anchor);
  Path path = path_;
  for (const std::uint32_t native_frame : frames) path = path_after(path, native_frame);
  const std::uint64_t shape = shape_of_request(anchor);
  StackCache::Entry& entry = cache_.slot(path, key_of_frame(frame), shape);
  return entry.value != 0 ? answer_with(entry) : add_site(native, frame, shape, frames, path);
}

[[gnu::noinline]] std::uint32_t StackFinder::add_site(SiteFinder& native, std::uintptr_t frame,
                                                      std::uint64_t shape,
                                                      std::span<const std::uint32_t> native_frames,
                                                      Path from) {
  const bool is_object = shape != kPlainShape;
  std::uint32_t* next = ledger_frames_;
  if (is_object) *next++ = variant_frame(position_of(frame), shape);
  const std::uint32_t* const end = next + depth_;
  // The line of Python says more than the outermost of too many native frames.
  next = std::ranges::copy(
             native_frames.first(std::min<std::size_t>(native_frames.size(), depth_ - 1)), next)
             .out;
  const std::uint64_t key = key_of_frame(frame);
  const std::uint32_t innermost = frame_for(frame, key);
  if (innermost != 0) *next++ = innermost;
  bool is_import = innermost == import_frame_;
  for (const Step* step = &steps_[step_count_ - 1]; step != steps_ && next != end; --step) {
    if (step->frame == 0) continue;
    if (!std::exchange(is_import, false) || step->frame != import_frame_) *next++ = step->frame;
  }
  if (this_process.status != Status::recording) return 0;
  const std::uint32_t site = native.site_of({ledger_frames_, next});
  if (site == 0) return 0;

  StackCache::Entry& entry = cache_.slot(from, key, shape);
  entry = {key, shape, from, site};
  // Past the cap on stacks, blocks of all kinds may share the site of the empty stack.
  const auto* const keys = recorder.file.rows<ledger::SiteKey>(ledger::kSiteKeys);
  const bool may_have_type = is_object && keys[recorder.inheritance.row_of(site)].node != 0;
  entry.type = may_have_type ? TypeGuess::pending() : TypeGuess();
  cache_.count_added();
  return answer_with(entry);
}

// Folded imports and the interpreter's own frames take steps, but do not count towards the depth.
// So the limit on steps rises where there are many, and falls again in plain deep recursion.
[[gnu::noinline]] bool StackFinder::follow(std::uintptr_t frame) {
  if (namer_ == nullptr && !start()) return false;
  for (;;) {
    if (!follow_within_limit(frame)) return false;
    if (!is_cut_) return true;
    const std::uint32_t depth = steps_[step_count_ - 1].depth;
    if (depth > 2 * depth_ + 2) limit_ = std::max<std::size_t>(limit_ / 2, depth_ + 2);
    if (depth > depth_ || limit_ == most_steps()) return true;
    limit_ = std::min(2 * limit_, most_steps());
  }
}

bool StackFinder::follow_within_limit(std::uintptr_t frame) {
  std::size_t left = 0;
  for (; frame != 0 && left < limit_; frame = caller_of(frame)) interpreter_frames_[left++] = frame;
  // Three for each step, and as many for the innermost frame. One for each native frame.
  if (const std::size_t most = 3 * (left + 1) + depth_;
      !cache_.has_room_for(most) && !make_room(most)) {
    return false;
  }
  if (step_count_ == 0) {
    import_frame_ = namer_->import_frame();
    steps_[step_count_++] = kRootStep;
  }
  if (const std::uint64_t deaths = ledger::load(all_code_deaths);
      std::exchange(code_deaths_, deaths) != deaths) {
    step_count_ = 1;
  }
  std::size_t step = 1;
  while (left != 0 && step < step_count_ &&
         steps_[step].instruction == field(interpreter_frames_[left - 1], kFrameInstruction)) {
    ++step, --left;
  }
  for (; left != 0; ++step)
    steps_[step] = step_after(steps_[step - 1], interpreter_frames_[--left]);
  step_count_ = step;
  path_ = steps_[step - 1].path;
  is_cut_ = frame != 0;
  return this_process.status == Status::recording;
}

// Calls from one line share a path, or recursion would have exponentially many.
StackFinder::Path StackFinder::path_after(Path caller, std::uint32_t frame) {
  const std::uint64_t key = std::uint64_t{frame} << 1 | kLedgerFrameKey;
  StackCache::Entry& edge = cache_.slot(caller, key, 0);
  if (edge.value == 0) {
    edge = {key, 0, caller, cache_.new_path()};
    cache_.count_added();
  }
  return edge.value;
}

[[gnu::always_inline]] inline StackFinder::Step StackFinder::step_after(const Step& caller,
                                                                        std::uintptr_t frame) {
  const std::uint64_t key = key_of_frame(frame);
  const StackCache::Entry* edge = &cache_.slot(caller.path, key, 0);
  if (edge->value == 0) [[unlikely]] {
    std::uint32_t added = frame_for(frame, key);
    if (added == import_frame_ && caller.is_import) added = 0;
    const Path path = added == 0 ? caller.path : path_after(caller.path, added);
    edge = &(cache_.slot(caller.path, key, 0) = {key, 0, caller.path, path, {added}});
    cache_.count_added();
  }
  const std::uintptr_t instruction = field(frame, kFrameInstruction);
  if (edge->frame == 0) return {instruction, caller.path, caller.depth, caller.is_import, 0};
  return {instruction, edge->value, static_cast<std::uint16_t>(caller.depth + 1),
          edge->frame == import_frame_, edge->frame};
}

// 0 for a frame that is left out.
std::uint32_t StackFinder::frame_for(std::uintptr_t frame, std::uint64_t key) {
  StackCache::Entry& known = cache_.slot(StackCache::kNoPath, key, 0);
  if (known.value == 0) {
    const Position position = position_of(frame);
    known = {key,
             0,
             StackCache::kNoPath,
             StackCache::kRoot,
             {position.code == 0 ? 0 : namer_->frame_at(position)}};
    cache_.count_added();
  }
  return known.frame;
}

bool StackFinder::make_room(std::size_t entries) {
  newest_entry_ = nullptr;
  while (!cache_.has_room_for(entries) && cache_.grow()) {
  }
  if (!cache_.has_room_for(entries)) forget();
  if (cache_.has_room_for(entries)) return true;
  stop_recording(ledger::StopReason::no_memory);
  return false;
}

// A level of imports takes about ten frames, of which two remain.
std::size_t StackFinder::most_steps() const { return 8 * depth_ + 32; }

std::size_t StackFinder::workspace_bytes() const {
  return sizeof(FrameNamer) + (most_steps() + 1) * sizeof(Step) +
         most_steps() * sizeof(std::uintptr_t) + (depth_ + 1) * sizeof(std::uint32_t);
}

bool StackFinder::start() {
  depth_ = recorder.settings().depth;
  limit_ = depth_ + 2;
  char* const workspace = map_private<char>(workspace_bytes());
  if (workspace == nullptr) {
    stop_recording(ledger::StopReason::no_memory);
    return false;
  }
  namer_ = new (workspace) FrameNamer;
  steps_ = reinterpret_cast<Step*>(namer_ + 1);
  interpreter_frames_ = reinterpret_cast<std::uintptr_t*>(steps_ + most_steps() + 1);
  ledger_frames_ = reinterpret_cast<std::uint32_t*>(interpreter_frames_ + most_steps());
  return true;
}

void StackFinder::forget() {
  if (namer_ == nullptr) return;
  new (namer_) FrameNamer;
  cache_.clear();
  newest_entry_ = nullptr;
  step_count_ = 0;
  code_deaths_ = UINT64_MAX;
}

void StackFinder::release() {
  cache_.release();
  unmap(reinterpret_cast<char*>(namer_), workspace_bytes());
  *this = {};
}

}  // namespace cairn::guest::python
