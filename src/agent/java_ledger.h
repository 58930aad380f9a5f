#pragma once

#include <array>
#include <mutex>
#include <span>
#include <string_view>

#include "base/descriptor.h"
#include "ledger/java_rows.h"
#include "ledger/shared_word.h"

namespace cairn::jvm {

// Thrown when a table can grow no more.
struct NoSpace {};

// The agent's books. Rows never move. Each table has one writer at a time; any thread may add text
// and warnings.
class JavaLedger {
 public:
  // In the file if there is one, and else in private memory. Throws NoSpace, or std::bad_alloc.
  JavaLedger(const ledger::Settings& settings, const Descriptor& file);

  ledger::Header& header() const { return *reinterpret_cast<ledger::Header*>(base_); }
  ledger::JavaState& state() const { return rows<ledger::JavaState>(ledger::kJavaState)[0]; }
  std::uint64_t microseconds() const;

  template <class Row>
  Row* start_of(ledger::Table table) const {
    return reinterpret_cast<Row*>(base_ + extents_[table].offset);
  }
  template <class Row>
  std::span<Row> rows(ledger::Table table) const {
    return {start_of<Row>(table), ledger::load(header().rows[table])};
  }
  template <class Row>
  std::size_t capacity(ledger::Table table) const {
    return extents_[table].bytes / sizeof(Row);
  }

  // Returns the number of the first new row.
  template <class Row>
  std::uint32_t append(ledger::Table table, std::span<const Row> added) {
    const std::uint32_t first = header().rows[table];
    claim(table, (first + added.size()) * sizeof(Row));
    std::copy(added.begin(), added.end(), start_of<Row>(table) + first);
    ledger::publish(header().rows[table], first + static_cast<std::uint32_t>(added.size()));
    return first;
  }
  template <class Row>
  std::uint32_t add(ledger::Table table, const Row& row) {
    return append<Row>(table, {&row, 1});
  }
  void clear(ledger::Table table) const { ledger::publish(header().rows[table], 0); }

  ledger::Text add_text(std::string_view text);
  std::string_view text(ledger::Text text) const {
    return {start_of<char>(ledger::kText) + text.offset, text.length};
  }
  void add_warning(std::string_view clause, bool is_loss);

 private:
  void claim(ledger::Table table, std::size_t bytes);

  char* base_ = nullptr;
  std::array<ledger::Extent, ledger::kTableCount> extents_{};
  std::array<std::size_t, ledger::kTableCount> claimed_bytes_{};
  std::mutex mutex_;
};

}  // namespace cairn::jvm
