#pragma once

#include <jvmti.h>

#include <atomic>
#include <mutex>

#include "guest/jvm/liveness.h"
#include "guest/jvm/recording.h"

namespace cairn::jvm {

// Writes the graph of the heap into the recording, for --scan. A scan that fails says so there, and
// does not stop the recording.
class HeapScans {
 public:
  HeapScans(jvmtiEnv& jvmti, LedgerFile& file, Liveness& liveness)
      : jvmti_(jvmti), file_(file), liveness_(liveness) {}

  // Scans if a collection has just shown a heap that is a tenth larger than any scanned so far.
  void scan_if_at_peak(JNIEnv& jni);
  // Only the first call does.
  void scan_at_exit(JNIEnv& jni);

 private:
  void scan(JNIEnv& jni, bool is_exit);

  jvmtiEnv& jvmti_;
  LedgerFile& file_;
  Liveness& liveness_;
  std::atomic<std::uint64_t> least_bytes_ = 1 << 20;
  std::mutex mutex_;
  bool has_scanned_exit_ = false;
};

}  // namespace cairn::jvm
