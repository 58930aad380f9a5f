#pragma once

#include <array>
#include <span>
#include <vector>

#include "ledger/timeline.h"
#include "record/ledger_reader/ledger_reader.h"

namespace cairn {

// A ledger's header and tables in cairn's own memory, on which ledger::Aggregator can work as it
// does on the recorder's. Growing a table moves its rows.
class MemoryTables {
 public:
  ledger::Header& header() { return header_; }

  template <class Row>
  Row* rows(ledger::Table table) {
    return reinterpret_cast<Row*>(tables_[table].data());
  }
  template <class Row>
  bool reserve(ledger::Table table, std::size_t count) {
    const std::size_t lines = (count * sizeof(Row) + sizeof(Line) - 1) / sizeof(Line);
    if (lines > tables_[table].size()) tables_[table].resize(lines);
    return true;
  }
  template <class Row>
  bool append(ledger::Table table, const Row& row) {
    reserve<Row>(table, header_.rows[table] + 1);
    rows<Row>(table)[header_.rows[table]++] = row;
    return true;
  }
  void discard(ledger::Table table) { tables_[table] = std::vector<Line>(); }

  std::span<ledger::Site> sites() {
    return {rows<ledger::Site>(ledger::kSites), header_.rows[ledger::kSites]};
  }
  std::span<const ledger::Point> points() { return ledger::PointWriter(*this).points(); }
  std::span<const ledger::Change> changes() { return ledger::PointWriter(*this).changes(); }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  ledger::Header header_{};
  std::array<std::vector<Line>, ledger::kTableCount> tables_;
};

// Copies a ledger's sites and its timeline, of at most 200 points, whose last is the present or the
// end. To get there it applies the logged events and closes the open interval, as the process would
// have. If that has ended, however suddenly, the result is exact. If it is running, the sites are
// from slightly different moments. A forked child's counts go on top of its shared holdings. Throws
// DamagedLedger.
MemoryTables copy_ledger(LedgerReader& ledger, bool is_running);

// Whether the last point of a JVM's copy should count everything that was not collected, garbage
// included. Garbage could be mistaken for the peak, so this is true only if the latest collection
// says too little: there was none, or they were not forced and the JVM has ended without a last
// one.
bool ends_with_garbage(const ledger::Header& header, bool is_running);

}  // namespace cairn
