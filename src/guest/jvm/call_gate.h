#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace cairn::jvm {

// Counts the calls that are in an attached agent, so that it can be destroyed: JVMTI does not wait
// for an event that has begun.
class CallGate {
 public:
  // While it lives and is true, the agent stays.
  class Pass {
   public:
    explicit Pass(CallGate& gate) : gate_(gate) {
      if (!gate.can_close_.load(std::memory_order_relaxed)) return;
      // Threads have different stacks, and so mostly different counters.
      const std::uintptr_t mixed =
          (reinterpret_cast<std::uintptr_t>(this) >> 16) * 0x9e3779b97f4a7c15;
      count_ = &gate.counters_[mixed >> 58].calls;
      ++*count_;
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
      if (count_ != nullptr) --*count_;
    }
    explicit operator bool() const { return count_ == nullptr || gate_.is_open_; }

   private:
    CallGate& gate_;
    std::atomic<std::uint32_t>* count_ = nullptr;
  };

  void open() { can_close_ = is_open_ = true; }
  void close_and_wait() {
    is_open_ = false;
    for (const Counter& counter : counters_) {
      while (counter.calls != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  struct alignas(64) Counter {
    std::atomic<std::uint32_t> calls = 0;
  };

  std::atomic<bool> can_close_ = false;
  std::atomic<bool> is_open_ = true;
  std::array<Counter, 64> counters_{};
};

inline constinit CallGate the_gate;

}  // namespace cairn::jvm
