#include "guest/native/pages/page_map.h"

#include <algorithm>
#include <utility>

#include "guest/native/recorder/record.h"

namespace cairn::guest {
namespace {

ledger::Event page_event(ledger::Event::Kind kind, PageRange range, std::uint32_t site) {
  return {range.begin, range.end - range.begin, site, kind};
}

}  // namespace

PageRange PageRange::around(std::uintptr_t address, std::uintptr_t bytes) {
  return {address & ~(cpu::page_bytes() - 1), whole_pages(address + bytes)};
}

std::uint32_t PageMap::insert(PageRange range, std::uint32_t site) {
  if (range.is_empty() || site == 0) return 0;
  const std::uint32_t row = spans_.insert(range.begin, range.end, site);
  if (row == 0) stop_recording(ledger::StopReason::no_memory);
  return row;
}

void PageMap::add(PageRange range, std::uint32_t site) {
  remove(range);
  if (insert(range, site) != 0) record_event(page_event(ledger::Event::allocation, range, site));
}

void PageMap::fill(PageRange range, std::uint32_t site) {
  while (!range.is_empty()) {
    const std::uint32_t row = spans_.first_above(range.begin);
    if (row == 0) return add(range, site);
    const PageSpan next = spans_[row];
    add({range.begin, std::min(range.end, next.begin)}, site);
    range.begin = next.end;
  }
}

void PageMap::move(PageRange from, PageRange to, std::uint32_t site) {
  const std::uint32_t row = spans_.first_above(from.begin);
  if (row == 0 || site == 0 || spans_[row].begin != from.begin || spans_[row].end != from.end ||
      spans_[row].next_part != row) {
    remove(from);
    return add(to, site);
  }
  const ledger::Event before = page_event(ledger::Event::resize_from, from, spans_[row].site);
  spans_.erase(row);
  remove(to);
  if (insert(to, site) != 0) record_resize(before, page_event(ledger::Event::allocation, to, site));
}

void PageMap::remove(PageRange range, std::uint32_t only_site) {
  while (!range.is_empty()) {
    const std::uint32_t row = spans_.first_above(range.begin);
    if (row == 0 || spans_[row].begin >= range.end) return;
    const PageSpan span = spans_[row];
    if (only_site == 0 || span.site == only_site) {
      cut(row, {std::max(span.begin, range.begin), std::min(span.end, range.end)});
    }
    range.begin = span.end;
  }
}

void PageMap::remove_mapping_at(std::uintptr_t address) {
  std::uint32_t row = spans_.first_above(address);
  if (row == 0 || spans_[row].begin != address) return;
  for (std::uint32_t last = 0; row != last;) {
    last = std::exchange(row, spans_[row].next_part);
    cut(last, {spans_[last].begin, spans_[last].end});
  }
}

void PageMap::cut(std::uint32_t row, PageRange part) {
  const PageSpan span = spans_[row];
  ledger::Event::Kind kind = ledger::Event::trim;
  if (part.begin > span.begin) {
    spans_[row].end = part.begin;
    if (const std::uint32_t rest = insert({part.end, span.end}, span.site)) {
      spans_[rest].previous_part = row;
      spans_[rest].next_part = span.next_part;
      spans_[span.next_part].previous_part = spans_[row].next_part = rest;
    }
  } else if (part.end < span.end) {
    spans_[row].begin = part.end;
  } else {
    if (span.next_part == row) kind = ledger::Event::release;
    spans_.erase(row);
  }
  record_event(page_event(kind, part, span.site));
}

}  // namespace cairn::guest
