#pragma once

#include <jvmti.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn::jvm {

// Memory that JVMTI allocated for an answer.
template <class Item>
class Answer {
 public:
  explicit Answer(jvmtiEnv& jvmti) : jvmti_(jvmti) {}
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer() { jvmti_.Deallocate(reinterpret_cast<unsigned char*>(items_)); }

  Item** address() { return &items_; }
  Item* get() const { return items_; }
  std::string_view text() const { return items_ == nullptr ? "" : items_; }

 private:
  jvmtiEnv& jvmti_;
  Item* items_ = nullptr;
};

// As HPROF names it: `byte[]`, `a.B$C[][]`. A hidden class loses the suffix that changes by the
// run.
std::string name_of_class(jvmtiEnv& jvmti, jclass type);

struct FrameName {
  std::string function;  // "java.util.ArrayList.grow"
  std::string file;
  std::uint32_t line = 0;
};

// The frame must be on the caller's stack: a method has no name once its class is unloaded.
FrameName name_of_frame(jvmtiEnv& jvmti, JNIEnv& jni, const jvmtiFrameInfo& frame);

}  // namespace cairn::jvm
