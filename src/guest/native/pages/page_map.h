#pragma once

#include <cstdint>

#include "guest/native/pages/span_tree.h"

namespace cairn::guest {

struct PageRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  // The pages that these bytes touch.
  static PageRange around(std::uintptr_t address, std::uintptr_t bytes);
  bool is_empty() const { return begin >= end; }
};

// Which site mapped each page. Every change is recorded as an event; a mapping is one block until
// its last page goes. A site of 0 means that recording has stopped.
class PageMap {
 public:
  // In place of whatever was there.
  void add(PageRange range, std::uint32_t site);
  // Only where there is nothing.
  void fill(PageRange range, std::uint32_t site);
  void move(PageRange from, PageRange to, std::uint32_t site);

  // With `only_site`, what other sites have mapped there stays.
  void remove(PageRange range, std::uint32_t only_site = 0);
  // Every part of the mapping that begins there.
  void remove_mapping_at(std::uintptr_t address);

  SpanTree& spans() { return spans_; }

 private:
  std::uint32_t insert(PageRange range, std::uint32_t site);
  void cut(std::uint32_t row, PageRange part);

  SpanTree spans_;
};

}  // namespace cairn::guest
