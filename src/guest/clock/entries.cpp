#include "guest/clock/entries.h"

#include <bit>

#include "guest/base/own_memory.h"
#include "guest/clock/mapping.h"
#include "ledger/shared_word.h"

namespace cairn::guest::clock {

bool Entries::start(std::size_t capacity) {
  // Executables begin at 4 MiB, and a heap grows from their end.
  constexpr std::uintptr_t kBelowExecutables = 2 << 20;
  constexpr std::size_t kBytes = 2 << 20;  // One huge page.
  static_assert((kTableCount + 1) * kTableSlots * sizeof *tables_ <= kBytes);
  constexpr int kRights = PROT_READ | PROT_WRITE;
  void* tables = map_own(kBelowExecutables, kBytes, kRights, MAP_FIXED_NOREPLACE);
  if (tables == nullptr) tables = map_own(0, kBytes, kRights, MAP_32BIT);
  tables_ = static_cast<std::uintptr_t*>(tables);
  buckets_ = map_private<Bucket>(kBuckets);
  rows_ = map_private<Row>(capacity_ = capacity);
  if (tables_ == nullptr || buckets_ == nullptr || rows_ == nullptr) return false;
  prefer_huge_pages(tables_, kBytes);
  prefer_huge_pages(buckets_, kBuckets * sizeof *buckets_);
  prefer_huge_pages(rows_, capacity * sizeof *rows_);
  return true;
}

bool Entries::has_room() const {
  constexpr std::size_t kMostAtOnce = 1024;
  return count_ + kMostAtOnce < capacity_;
}

const Entries::Row* Entries::find(std::uintptr_t pc, Entry entry) const {
  const Bucket& chain = bucket(pc);
  if ((ledger::load(chain.tags) & tag(pc, entry)) == 0) return nullptr;
  for (std::uint32_t index = ledger::load(chain.first); index != 0; index = rows_[index].next) {
    if (rows_[index].pc == pc && rows_[index].entry == entry) return &rows_[index];
  }
  return nullptr;
}

void Entries::add(Row row) {
  Bucket& chain = bucket(row.pc);
  row.next = chain.first;
  rows_[count_] = row;
  ledger::publish(chain.first, count_++);
  ledger::publish(chain.tags, chain.tags | tag(row.pc, row.entry));
  if (row.entry <= Entry::ret) put_in_table(row);
}

void Entries::clear() {
  for (const Row& row : std::span(rows_, count_)) bucket(row.pc) = {};
  count_ = 1;
}

std::span<std::uintptr_t> Entries::slots(Entry entry) const {
  const std::uint32_t bits = slot_bits(entry);
  return {tables_ + static_cast<std::size_t>(entry) * kTableSlots,
          (bits >> std::countr_zero(bits)) + 1};
}

std::uint32_t Entries::table(Entry entry) const {
  return static_cast<std::uint32_t>(address_of(slots(entry).data()));
}

void Entries::put_in_table(const Row& row) const {
  const std::uint32_t bits = slot_bits(row.entry);
  ledger::publish(slots(row.entry)[(row.pc & bits) >> std::countr_zero(bits)], row.translation);
}

void Entries::fill_table(Entry entry, std::uintptr_t translation) const {
  for (std::uintptr_t& slot : slots(entry)) ledger::publish(slot, translation);
}

}  // namespace cairn::guest::clock
