#pragma once

#include <jvmti.h>
#include <tsl/robin_map.h>

#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include <tsl/robin_set.h>
#include "guest/jvm/hashing.h"
#include "guest/jvm/java_names.h"
#include "guest/jvm/recording.h"

namespace cairn::jvm {

// A node of the ledger's trie of stacks, and the thread if stacks are kept apart by thread.
struct TraceId {
  std::uint32_t node;
  std::uint32_t thread;

  std::uint64_t word() const { return std::uint64_t{thread} << 32 | node; }
  bool operator==(const TraceId&) const = default;
};

// Enters each name, frame, trace and site into the ledger, once. Any thread may call. The lock is
// never held over a call into the JVM, where a thread can be stopped for good.
class Catalog {
 public:
  Catalog(jvmtiEnv& jvmti, LedgerFile& file, const ledger::Settings& settings)
      : jvmti_(jvmti), file_(file), max_traces_(settings.max_stacks) {}

  // The frames are those of the caller's own stack.
  TraceId trace_of(JNIEnv& jni, std::span<const jvmtiFrameInfo> frames, std::uint32_t thread);
  std::uint32_t site_of(TraceId trace, jclass type);
  // As in a ledger::SiteKey.
  std::uint32_t number_of_thread(std::string_view name);
  void warn(std::string_view clause, bool is_loss);

 private:
  template <class Value>
  using PairMap = tsl::robin_map<WordPair, Value, WordPairHash>;

  ledger::Text intern_text(std::string_view text);
  std::uint32_t intern_frame(const FrameName& name);
  TraceId intern_trace(std::span<const std::uint32_t> frames, std::uint32_t thread);

  jvmtiEnv& jvmti_;
  LedgerFile& file_;
  std::uint32_t max_traces_;
  std::mutex mutex_;
  // The views are into the ledger.
  tsl::robin_map<std::string_view, ledger::Text> texts_;
  // By method and bytecode. HotSpot never gives one method's id to another.
  PairMap<std::uint32_t> frames_by_place_;
  PairMap<std::uint32_t> frames_by_name_;
  PairMap<std::uint32_t> sites_;
  tsl::robin_set<WordPair, WordPairHash> traces_;
  tsl::robin_set<std::uint32_t> stacks_;  // Their nodes.
  bool has_thread_names_ = false;
};

}  // namespace cairn::jvm
