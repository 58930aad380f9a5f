#pragma once

#include <jni.h>
#include <sched.h>

#include <atomic>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "guest/jvm/hashing.h"
#include "guest/jvm/sampler.h"
#include "ledger/rows.h"

namespace cairn::jvm {

// An object that was counted, and has not been seen to be collected.
struct Tracked {
  static constexpr std::uint64_t kWordBytes = 8;

  jweak object;
  std::uint32_t site;
  std::uint32_t words;

  // The bytes and objects that a sample stands for. Weighting it by the inverse of its probability
  // makes the sums unbiased. A fraction of an object is rounded up or down at random, but the same
  // way each time.
  ledger::Count count(std::uint32_t sample_bytes) const {
    const std::uint64_t bytes = words * kWordBytes;
    if (sample_bytes == 0) return {bytes, 1};
    const double objects = 1 / chance_of_sample(bytes, sample_bytes);
    const auto dice =
        static_cast<std::uint32_t>(mix(reinterpret_cast<std::uint64_t>(object), site));
    return {static_cast<std::uint64_t>(std::llround(objects * static_cast<double>(bytes))),
            static_cast<std::uint64_t>(objects + std::ldexp(dice, -32))};
  }
};

// Objects that one thread allocated between the same two pauses of the collector.
struct Batch {
  std::uint64_t epoch;
  std::vector<Tracked> objects;
};

// One thread's objects that no count has seen yet.
class NewObjects {
 public:
  static constexpr std::size_t kBatchObjects = 1024;

  // Returns whether that began a batch.
  bool add(const Tracked& object, std::uint64_t epoch) {
    const std::lock_guard lock(mutex_);
    const bool begins = batches_.empty() || batches_.back().epoch != epoch ||
                        batches_.back().objects.size() == kBatchObjects;
    if (begins) batches_.emplace_back(Batch{epoch}).objects.reserve(kBatchObjects);
    batches_.back().objects.push_back(object);
    return begins;
  }

  std::vector<Batch> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(batches_, {});
  }

 private:
  // A spin lock: it is hardly ever contended, and costs half of what std::mutex does.
  struct SpinLock {
    void lock() {
      while (is_held.exchange(true, std::memory_order_acquire)) ::sched_yield();
    }
    void unlock() { is_held.store(false, std::memory_order_release); }
    std::atomic<bool> is_held = false;
  };

  SpinLock mutex_;
  std::vector<Batch> batches_;
};

}  // namespace cairn::jvm
