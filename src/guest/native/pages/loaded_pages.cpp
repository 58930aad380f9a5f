#include "guest/native/pages/loaded_pages.h"

#include <algorithm>

#include "guest/base/loaded_object.h"
#include "guest/base/own_memory.h"
#include "guest/native/recorder/record.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

LoadedPages::Object* LoadedPages::find(const void* map) {
  for (std::size_t index = count_; index-- > 0;) {
    if (objects_[index].map == map) return &objects_[index];
  }
  return nullptr;
}

// Null if the loader is not done with it.
LoadedPages::Object* LoadedPages::add(const link_map& map) {
  AddressRange range;
  if (LoadedObject::containing(address_of(map.l_ld), &range) != &map) return nullptr;
  if (objects_ == nullptr) objects_ = map_private<Object>(kMostObjects);
  if (objects_ == nullptr || count_ == kMostObjects) {
    stop_recording(ledger::StopReason::no_memory);
    return nullptr;
  }
  objects_[count_] = {&map, PageRange::around(range.begin, range.bytes)};
  return &objects_[count_++];
}

void LoadedPages::start(PageMap& pages, std::uint32_t site) {
  count_ = 0;
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    Object* object = add(*map);
    if (object == nullptr || map == &LoadedObject::recorder()) continue;
    object->site = site;
    const std::uint32_t row = pages.spans().first_above(address_of(map->l_ld));
    if (row == 0 || pages.spans()[row].begin > address_of(map->l_ld)) {
      pages.fill(object->range, site);
    }
  }
}

void LoadedPages::on_loader_free(PageMap& pages, const void* block, Anchor anchor) {
  if (Object* gone = find(block)) {
    // Another thread may have mapped something there since.
    pages.remove(gone->range, gone->site);
    std::copy(gone + 1, objects_ + count_--, gone);
    return;
  }
  // New objects are at the end.
  const link_map* map = _r_debug.r_map;
  while (const link_map* next = ledger::load(map->l_next)) map = next;
  for (; map != nullptr && find(map) == nullptr; map = ledger::load(map->l_prev)) {
    if (Object* object = add(*map)) {
      object->site = find_site(anchor);
      pages.add(object->range, object->site);
    }
  }
}

}  // namespace cairn::guest
