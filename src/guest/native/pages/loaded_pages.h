#pragma once

#include <link.h>

#include "guest/native/pages/page_map.h"
#include "guest/native/unwind/checks.h"

namespace cairn::guest {

// The loader makes its own system calls, so its mappings are learnt from its list of objects. It
// calls free in every dlopen, once the new objects are on that list and before their constructors
// run, and in every dlclose. Those calls wait for the pages' mutex, so whoever holds that can walk
// the list without the loader's lock.
class LoadedPages {
 public:
  // Notes the objects that are loaded at the start. Those not in `pages` yet go to `site`.
  void start(PageMap& pages, std::uint32_t site);
  void on_loader_free(PageMap& pages, const void* block, Anchor anchor);

 private:
  struct Object {
    const link_map* map;
    PageRange range;
    std::uint32_t site;
  };
  static constexpr std::size_t kMostObjects = 16384;

  Object* find(const void* map);
  Object* add(const link_map& map);

  Object* objects_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace cairn::guest
