#pragma once

#include <link.h>
#include <array>
#include <cstdint>
#include "guest/base/loaded_object.h"
#include "guest/base/mutex.h"
#include "guest/native/unwind/file_rules.h"
#include "guest/native/unwind/place_cache.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

// The ledger's row for a loaded object, added unless the same file was loaded before; 0 if there
// is no room. The caller holds the tables' mutex.
std::uint32_t module_row_for(const link_map& map);

// Gives each address in the code a frame in the ledger. A frame names its module and an offset, so
// it keeps its meaning when the module is unloaded and another takes its place.
class CodeMap {
 public:
  // Notes the modules that are loaded at the start.
  void start();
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

 private:
  struct Loaded {
    const link_map* map;
    std::uint32_t module;
    // Its own exported forms of operator new, which are the allocator's frames, not the program's.
    std::array<AddressRange, 8> operator_news;
  };
  static constexpr std::size_t kMostLoaded = 16384;

  Place place_slowly(std::uintptr_t address);
  const Loaded* find_loaded(const link_map& map);
  void drop_cached_places();

  std::uint32_t generation_ = 0;
  AddressRange loader_;
  const link_map* recorder_ = nullptr;
  Loaded* loaded_ = nullptr;
  std::size_t loaded_count_ = 0;
  PlaceCache cache_;
  FileRules file_rules_;
};

}  // namespace cairn::guest
