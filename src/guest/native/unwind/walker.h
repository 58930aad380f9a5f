#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "guest/native/unwind/checks.h"
#include "guest/native/unwind/full_unwinder.h"
#include "guest/native/unwind/rule.h"

namespace cairn::guest {

// Walks one thread's stack. Most of a stack is as it was last time, so the previous walk predicts
// each frame's Place, which saves waiting for a lookup; every word is still read afresh.
class Walker {
 public:
  static constexpr std::size_t steps_for(std::uint32_t depth) { return depth + kHiddenFrames + 1; }

  struct Step {
    std::uintptr_t sp;
    std::uintptr_t address;
    Place place;
  };

  // `steps` has room for 2 * steps_for(depth), and `frames` for `depth`.
  void start(std::uint32_t depth, Step* steps, std::uint32_t* frames) {
    depth_ = depth;
    previous_ = steps;
    current_ = steps + steps_for(depth);
    frames_ = frames;
    forget();
  }

  void forget() {
    previous_->sp = previous_->address = kEnd;
    pages_.forget();
  }

  // The frames, innermost first. `place_of(address)` gives a Place. They end before the frame that
  // holds the address `limit`, if there is one.
  template <class Checks, class PlaceOf>
  [[gnu::always_inline]] std::span<std::uint32_t> walk(Anchor anchor, Checks& checks,
                                                       const PlaceOf& place_of,
                                                       std::uintptr_t limit = kEnd) {
    Registers at{address_of(cpu::stack_of(anchor)), anchor[1] - 1, address_of(anchor)};
    if (cpu::kHasLinkRegister) checks.add(address_of(anchor + 2), at.sp);
    const Step* guess = previous_;
    Step* step = current_;
    Step* const steps_end = step + depth_ + kHiddenFrames;
    std::uint32_t* frame = frames_;
    std::uint32_t* const frames_end = frame + depth_;
    Rule rule;
    do {
      while (guess->sp < at.sp) ++guess;
      const Place place = guess->address == at.address ? guess++->place : place_of(at.address);
      *step++ = {at.sp, at.address, place};
      rule = place.rule;
      *frame = place.frame;
      frame += rule.is_hidden() ? 0 : 1;
    } while (frame != frames_end && step != steps_end && unwind(rule, at, checks) &&
             at.sp <= limit);
    if (at.sp > limit && !rule.is_hidden()) --frame;
    step->sp = step->address = kEnd;
    std::swap(previous_, current_);

    is_whole_ = rule.kind() != Rule::unknown;
    if (rule.kind() == Rule::cgo_call) [[unlikely]] {
      return {frames_, walk_goroutine(rule, at, frame, checks, place_of)};
    }
    if (rule.kind() == Rule::complex && frame != frames_end) [[unlikely]] {
      checks.spoil();
      return walk_with_every_register(anchor, place_of, limit);
    }
    return {frames_, frame};
  }

  // False if the latest walk ended at code that it could not get past.
  bool is_whole() const { return is_whole_; }

 private:
  static constexpr std::size_t kHiddenFrames = 8;
  // No call returns to an address below 1, so this matches no frame.
  static constexpr std::uintptr_t kEnd = ~std::uintptr_t{0};

  struct Registers {
    std::uintptr_t sp;
    std::uintptr_t address;
    std::uintptr_t fp_slot;  // Where the frame pointer's value lies. It is read only if needed.
  };

  // Moves to the caller's frame, if there is one.
  template <class Checks>
  [[gnu::always_inline]] bool unwind(Rule rule, Registers& at, Checks& checks) {
    std::uintptr_t base = at.sp + rule.distance();
    if (rule.kind() != Rule::from_sp) {
      if (rule.kind() == Rule::signal) return leave_signal_frame(at, checks);
      if (rule.kind() != Rule::from_fp && rule.kind() != Rule::realigned) return false;
      std::uintptr_t fp = 0;
      if (!read(at.fp_slot, fp, checks) || fp % 8 != 0) return false;
      base = fp + rule.distance();
      if (rule.kind() == Rule::realigned) {
        if (!read(fp - rule.distance(), base, checks) || base % 8 != 0) return false;
        at.fp_slot = fp;
      }
    }
    at.fp_slot = rule.saved_fp_distance() != 0 ? base - rule.saved_fp_distance() : at.fp_slot;
    at.sp = base;
    if (!read(base - rule.return_distance(), at.address, checks)) return false;
    at.address = cpu::without_signature(at.address);
    return at.address-- > cpu::kSmallestPage;
  }

  template <class Checks>
  [[gnu::always_inline]] bool leave_signal_frame(Registers& at, Checks& checks) {
    const std::uintptr_t context = at.sp;
    at.fp_slot = context + cpu::kSignalFp * 8;
    // The interrupted instruction has not run yet, so its own address is the one to look up.
    return read(context + cpu::kSignalPc * 8, at.address, checks) && at.address != kEnd &&
           read(context + cpu::kSignalSp * 8, at.sp, checks) && at.sp % 8 == 0;
  }

  template <class Checks>
  [[gnu::always_inline]] bool read(std::uintptr_t address, std::uintptr_t& value, Checks& checks) {
    if (!pages_.read(address, value)) [[unlikely]] {
      checks.spoil();
      return false;
    }
    checks.add(address, value);
    return true;
  }

  // Go keeps frame pointers. Only those within the used part of the goroutine's stack are followed,
  // since a callback from C may have moved that. Returns the end of the frames.
  template <class Checks, class PlaceOf>
  [[gnu::noinline]] std::uint32_t* walk_goroutine(Rule rule, Registers at, std::uint32_t* frame,
                                                  Checks& checks, const PlaceOf& place_of) {
    constexpr std::uintptr_t kStackTopInGoroutine = 8;
    const std::uintptr_t slot = at.sp + rule.distance();
    std::uintptr_t goroutine = 0, top = 0, depth = 0, fp = 0;
    is_whole_ = false;
    if (!read(slot, goroutine, checks) || goroutine % 8 != 0 ||
        !read(goroutine + kStackTopInGoroutine, top, checks) ||
        !read(slot + static_cast<std::uintptr_t>(8 * cpu::kGoroutineDepth), depth, checks)) {
      return frame;
    }
    // On arm64 asmcgocall loads another frame pointer. Its own lay just below its stack pointer.
    std::uintptr_t lowest = top - depth - 8;
    if (cpu::kHasLinkRegister) {
      fp = lowest;
    } else if (!read(at.fp_slot, fp, checks)) {
      return frame;
    }
    while (frame != frames_ + depth_ && fp >= lowest && fp < top && fp % 8 == 0) {
      lowest = fp + 16;
      if (!read(fp + 8, at.address, checks) || !read(fp, fp, checks)) return frame;
      *frame++ = place_of(at.address - 1).frame;
    }
    is_whole_ = fp == 0;
    return frame;
  }

  template <class PlaceOf>
  [[gnu::noinline]] std::span<std::uint32_t> walk_with_every_register(Anchor anchor,
                                                                      const PlaceOf& place_of,
                                                                      std::uintptr_t limit) {
    FullUnwinder unwinder(pages_);
    bool has_frame = true;
    while (has_frame && unwinder.sp() < address_of(cpu::stack_of(anchor)))
      has_frame = unwinder.step();
    std::size_t count = 0;
    for (std::size_t steps = 0; has_frame && count < depth_ && steps < depth_ + kHiddenFrames;
         ++steps) {
      const Place place = place_of(unwinder.address());
      has_frame = unwinder.step();
      is_whole_ = place.rule.kind() != Rule::unknown && place.rule.kind() != Rule::cgo_call;
      if (has_frame && unwinder.sp() > limit) break;
      if (!place.rule.is_hidden()) frames_[count++] = place.frame;
    }
    return {frames_, count};
  }

  std::uint32_t depth_ = 0;
  bool is_whole_ = true;
  Step* previous_ = nullptr;
  Step* current_ = nullptr;
  std::uint32_t* frames_ = nullptr;
  ReadablePages pages_;
};

}  // namespace cairn::guest
