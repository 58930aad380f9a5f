#pragma once

#include <jvmti.h>
#include <tsl/robin_map.h>

#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "agent/hashing.h"
#include "agent/java_ledger.h"
#include "agent/java_names.h"

namespace cairn::jvm {

enum class TraceId : std::uint32_t {};

// Enters each name, frame, trace and site into the ledger, once. Any thread may call. The lock is
// never held over a call into the JVM, where a thread can be stopped for good.
class Catalog {
 public:
  Catalog(jvmtiEnv& jvmti, JavaLedger& books, const ledger::Settings& settings)
      : jvmti_(jvmti), books_(books), max_traces_(settings.max_stacks) {}

  // The frames are those of the caller's own stack.
  TraceId trace_of(JNIEnv& jni, std::span<const jvmtiFrameInfo> frames, std::uint32_t thread);
  std::uint32_t site_of(TraceId trace, jclass type);

 private:
  template <class Value>
  using PairMap = tsl::robin_map<WordPair, Value, WordPairHash>;

  // The bytes of a trace's frame numbers, and its thread.
  using TraceKey = std::pair<std::string_view, std::uint32_t>;
  struct TraceHash {
    std::size_t operator()(const TraceKey& key) const {
      return mix(std::hash<std::string_view>()(key.first), key.second);
    }
  };

  ledger::Text intern_text(std::string_view text);
  std::uint32_t intern_frame(const FrameName& name);
  TraceId intern_trace(std::span<const std::uint32_t> frames, std::uint32_t thread);

  jvmtiEnv& jvmti_;
  JavaLedger& books_;
  std::uint32_t max_traces_;
  std::mutex mutex_;
  // The views are into the ledger.
  tsl::robin_map<std::string_view, ledger::Text> texts_;
  tsl::robin_map<TraceKey, TraceId, TraceHash, std::equal_to<>,
                 std::allocator<std::pair<TraceKey, TraceId>>, /*StoreHash=*/true>
      trace_ids_;
  // By method and bytecode. HotSpot never gives one method's id to another.
  PairMap<std::uint32_t> frames_by_place_;
  PairMap<std::uint32_t> frames_by_name_;
  PairMap<std::uint32_t> sites_;
  std::vector<ledger::JavaTrace> traces_;
};

}  // namespace cairn::jvm
