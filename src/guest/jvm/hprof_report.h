#pragma once

#include <jvmti.h>
#include <tsl/robin_map.h>

#include <filesystem>
#include <mutex>
#include <span>

#include "guest/jvm/hashing.h"
#include "guest/jvm/options.h"
#include "guest/jvm/recording.h"

namespace cairn::jvm {

// The java.hprof.txt of an agent that is on its own. The file only grows, and is not kept open.
class HprofReport {
 public:
  // Creates the file, or throws an Error.
  HprofReport(const Options& options, const LedgerFile& file);

  // With the ledger's warnings so far.
  void write_header();

  // Of the calling thread, from 1. It is announced when it is first asked for.
  std::uint32_t thread_number(jvmtiEnv& jvmti, JNIEnv& jni);
  void end_thread(jvmtiEnv& jvmti, JNIEnv& jni);

  // The traces that have not been written yet, and then the table. `live` is by site.
  void write_sites(std::span<const ledger::Count> live);

 private:
  std::uint64_t number_trace(const ledger::SiteKey& trace, std::string& text);
  void append(std::string_view text);

  const Options& options_;
  const LedgerFile& file_;
  std::filesystem::path path_;
  std::mutex mutex_;  // Never held over a call into the JVM.
  std::uint32_t threads_ = 0;
  tsl::robin_map<WordPair, std::uint64_t, WordPairHash> trace_numbers_;
  bool has_failed_ = false;
};

}  // namespace cairn::jvm
