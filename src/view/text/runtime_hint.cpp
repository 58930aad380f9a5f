#include "view/text/runtime_hint.h"

#include <fmt/core.h>

#include <array>

#include "view/text/units.h"

namespace cairn {

std::optional<std::string> hint_at_runtime(Runtime runtime, const ResidentSplit& resident) {
  struct RuntimeAdvice {
    const char* heap;
    const char* tool;
  };
  // In the order of Runtime.
  static constexpr std::array<RuntimeAdvice, static_cast<std::size_t>(Runtime::count)> kAdvice = {{
      {},
      {"Node's JavaScript heap", "node --heap-prof"},
      {"Go's own heap", "runtime/pprof's heap profile, and go tool pprof"},
      {"Ruby's object heap", "ObjectSpace.dump_all, or the memory_profiler gem"},
      {"PHP's own heap", "php-memprof, or set USE_ZEND_ALLOC=0 and record again"},
      {".NET's managed heap", "dotnet-gcdump"},
      {"Erlang's own heap", "erlang:memory() and recon_alloc"},
      {"Julia's own heap", "Profile.Allocs, or Profile.take_heap_snapshot"},
  }};
  constexpr std::uint64_t kWorthMentioning = 16 << 20;
  const MemorySample& sample = resident.sample;
  if (runtime == Runtime::none ||
      sample.anonymous_bytes <=
          std::max(kWorthMentioning, sample.heap_bytes + sample.stack_bytes)) {
    return std::nullopt;
  }
  const RuntimeAdvice& advice = kAdvice[index_of(runtime)];
  return fmt::format(
      "Most of the memory, {}, is outside the heap that cairn sees, and is likely to be {}. To see "
      "into that: {}",
      format_bytes(sample.anonymous_bytes), advice.heap, advice.tool);
}

std::optional<std::string> hint_at_native_memory(const ResidentSplit& resident) {
  // Any JVM has tens of megabytes of classes, compiled code and collector's tables.
  constexpr std::uint64_t kMoreThanUsual = 128 << 20;
  const MemorySample& sample = resident.sample;
  if (sample.heap_bytes == 0 ||
      sample.anonymous_bytes <= std::max(kMoreThanUsual, sample.heap_bytes)) {
    return std::nullopt;
  }
  return fmt::format(
      "Direct buffers or other native memory, {}, outweigh the Java heap. To see who allocates it: "
      "cairn run without --jvm, or java -XX:NativeMemoryTracking=summary",
      format_bytes(sample.anonymous_bytes));
}

}  // namespace cairn
