#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "ledger/header.h"
#include "ledger/session.h"

namespace cairn {

// The program wrote over its ledger.
class DamagedLedger : public Error {
 public:
  explicit DamagedLedger(const char* part) : Error("its record of {} is damaged", part) {}
};

// When a process has ended, its ledger moves to this subfolder of the recording.
inline constexpr const char* kEndedFolder = "ended";
// From there it moves to this one if its process is dropped while other ledgers still refer to it.
inline constexpr const char* kSourcesFolder = "ended/sources";

// Copies rows out of a ledger, which may be growing meanwhile. Nothing in it is trusted: every
// function here throws DamagedLedger rather than read or allocate out of bounds.
class LedgerReader {
 public:
  // From wherever in the recording's folder it now is. Nothing, if the ledger is not ready yet or
  // is already gone.
  static std::optional<LedgerReader> open(const std::filesystem::path& folder,
                                          std::uint32_t number);

  // Another ledger of the recording, to which this one refers.
  LedgerReader open_source(std::uint32_t number) const;

  std::uint32_t number() const { return number_; }
  std::filesystem::path path() const;
  // Whether a process still has it mapped.
  bool is_in_use() const;

  // As of the last `refresh`.
  const ledger::Header& header() const { return header_; }
  void refresh();

  template <class Row>
  void read_into(ledger::Table table, std::uint64_t first, std::span<Row> rows) const {
    read_bytes(table, first * sizeof(Row), std::as_writable_bytes(rows));
  }
  template <class Row>
  std::vector<Row> read(ledger::Table table, std::uint64_t first, std::uint64_t end) const {
    check_rows(table, first, end, sizeof(Row));
    std::vector<Row> rows(end - first);
    read_into<Row>(table, first, rows);
    return rows;
  }
  template <class Row>
  std::vector<Row> read_all(ledger::Table table) const {
    return read<Row>(table, 0, header_.rows[table]);
  }
  template <class Row>
  Row read_one(ledger::Table table, std::uint64_t index) const {
    Row row{};
    check_rows(table, index, index + 1, sizeof row);
    read_into<Row>(table, index, {&row, 1});
    return row;
  }
  // For large tables: calls `visit(row)` without holding them whole.
  template <class Row, class Visit>
  void scan(ledger::Table table, std::uint64_t first, std::uint64_t end, Visit&& visit) const {
    check_rows(table, first, end, sizeof(Row));
    std::vector<Row> chunk(std::min<std::uint64_t>(end - first, 65536 / sizeof(Row)));
    for (; first < end; first += chunk.size()) {
      chunk.resize(std::min<std::uint64_t>(end - first, chunk.size()));
      read_into<Row>(table, first, chunk);
      for (const Row& row : chunk) visit(row);
    }
  }
  // The header's count, once it is known to be possible.
  template <class Row>
  std::uint32_t count(ledger::Table table) const {
    check_rows(table, 0, header_.rows[table], sizeof(Row));
    return header_.rows[table];
  }

  // Throws unless the table can have those rows.
  void check_rows(ledger::Table table, std::uint64_t first, std::uint64_t end,
                  std::size_t row_bytes) const;

  std::string text(ledger::Text text) const;
  std::vector<std::string> command() const;

  // Sets a word of the header on which the process may be waiting.
  void signal(std::uint32_t ledger::Header::*word, std::uint32_t value);
  // Says in the header that `cairn attach` has stopped the counting.
  void note_detached();

 private:
  struct Unmap {
    void operator()(ledger::Header* header) const;
  };

  LedgerReader() = default;
  void read_bytes(ledger::Table table, std::uint64_t offset, std::span<std::byte> into) const;

  std::filesystem::path folder_;
  std::uint32_t number_ = 0;
  Descriptor file_;
  std::unique_ptr<ledger::Header, Unmap> shared_header_;
  ledger::Header header_{};
  std::array<ledger::Extent, ledger::kTableCount> extents_{};
};

// The numbers of the ledgers in a recording's folder, rising.
std::vector<std::uint32_t> list_ledgers(const std::filesystem::path& folder);

}  // namespace cairn
