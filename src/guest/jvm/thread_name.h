#pragma once

#include <jvmti.h>

#include <cstdint>

#include "guest/jvm/catalog.h"

namespace cairn::jvm {

// The name of one thread at a time, as the ledger numbers it.
class ThreadName {
 public:
  // For a new thread.
  void reset() { allocations_ = 0; }
  void forget(JNIEnv& jni);
  std::uint32_t number(jvmtiEnv& jvmti, JNIEnv& jni, Catalog& catalog, jthread thread);

 private:
  std::uint64_t allocations_ = 0;
  std::uint32_t number_ = 0;
  jfieldID name_field_ = nullptr;
  jweak name_ = nullptr;  // The String that `number_` stands for.
};

}  // namespace cairn::jvm
