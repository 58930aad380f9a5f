#pragma once

#include <array>
#include <utility>

#include "guest/base/loaded_object.h"
#include "guest/native/recorder/recorder.h"
#include "profile/runtime.h"

namespace cairn::guest {

// The first that was loaded. It is kept here too, for a ledger that is opened later.
inline constinit Runtime loaded_runtime = Runtime::none;

// Knows a runtime by a symbol that it exports for its native extensions, even when it is stripped.
inline void note_if_runtime(const LoadedObject& object) {
  static constexpr auto kSymbols = std::to_array<std::pair<const char*, Runtime>>({
      {"node_module_register", Runtime::node},
      {"_cgo_topofstack", Runtime::go},
      {"ruby_init", Runtime::ruby},
      {"zend_mm_startup", Runtime::php},
      {"coreclr_initialize", Runtime::dotnet},
      {"enif_alloc", Runtime::erlang},
      {"ijl_gc_collect", Runtime::julia},
  });
  for (const auto& [symbol, runtime] : kSymbols) {
    if (loaded_runtime != Runtime::none || object.find(symbol) == nullptr) continue;
    loaded_runtime = runtime;
    if (this_process.status == Status::recording) recorder.file.header().runtime = runtime;
  }
}

}  // namespace cairn::guest
