#pragma once

#include <link.h>
#include <array>
#include <cstdint>
#include "guest/base/loaded_object.h"
#include "guest/native/unwind/file_rules.h"
#include "guest/native/unwind/place_cache.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

// Gives each address in the code a frame in the ledger. A frame names its module and an offset, so
// it keeps its meaning when the module is unloaded and another takes its place. Threads that add
// the same thing at once each write a row, and all use the one that was linked in first.
class CodeMap {
 public:
  // Notes the modules that are loaded at the start. False if there is no room.
  bool start();
  void release();

  // Frame 0, with no caller, if recording has stopped.
  [[gnu::always_inline]] Place place_of(std::uintptr_t address) {
    Place place{};
    return cache_.find(address, place) ? place : place_slowly(address);
  }

  // Notes a module that was just loaded, before its file can be deleted.
  void note_loaded(const link_map& map);

  bool is_loader(std::uintptr_t address) const { return loader_.contains(address); }
  // The loader frees a module's link_map after unmapping it, and before it can load another. That
  // catches libc's own dlclose calls too, which no wrapper would.
  void on_loader_free(const void* block);

  // Changes when anything remembered about addresses must be forgotten.
  std::uint32_t generation() const { return ledger::load(generation_); }
  void forget_addresses();
  // For the child of a fork, whose ledger has the modules but no frames yet.
  void forget_frames();

 private:
  // A loaded object and its module's row, in one word.
  struct alignas(8) Loaded {
    std::uint64_t map : 48;
    std::uint64_t module : 16;
  };
  static constexpr Loaded kUnloaded{1, 0};
  static constexpr std::size_t kMostLoaded = 16384;

  Place place_slowly(std::uintptr_t address);
  std::uint32_t add_frame(std::uintptr_t address, const link_map* map, std::uint32_t module);
  // 0 if recording has stopped.
  std::uint32_t module_of(const link_map& map);

  std::uint32_t generation_ = 0;
  AddressRange loader_;
  const link_map* recorder_ = nullptr;
  Loaded* loaded_ = nullptr;  // Up to the first that is zero.
  PlaceCache cache_;
  FileRules file_rules_;
};

}  // namespace cairn::guest
