#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <string_view>
#include "guest/session/session_link.h"
#include "ledger/header.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

// The writer's view of a ledger. It keeps no descriptor, and takes address space and disk as the
// tables grow. Any number of threads may read, reserve and claim rows at once, and none waits.
class LedgerFile {
 public:
  ledger::StopReason create(const SessionLink& session);
  // In memory, for a process that is no part of a recording.
  ledger::StopReason create_private(const ledger::Settings& settings);
  // Fills in the header, except for the command, and adds the rows that stand for "none".
  bool start_empty(ledger::Kind kind);
  // Just those rows, for frames, stacks and sites.
  bool add_empty_rows();
  // Writes this process's pid into the ledger, which marks it as in use.
  void take_over();
  // Writes the magic number, after which cairn reads the ledger.
  void announce(const SessionLink& session);
  void close();
  // Keeps only the header, and with it the lock.
  void close_tables();

  bool is_open() const { return header_ != nullptr; }
  bool has_tables() const { return first_mappings_ != nullptr; }
  ledger::Header& header() const { return *header_; }
  // Only for one that was made by `create`.
  const SessionLink& session() const { return *session_; }
  std::uint32_t number() const { return number_; }

  // Growing moves a table. An old pointer stays good for the rows that existed when it was taken.
  template <class Row>
  Row* rows(ledger::Table table) const {
    return reinterpret_cast<Row*>(ledger::load(regions_[table].base));
  }
  template <class Row>
  std::span<Row> all_rows(ledger::Table table) const {
    // Read the count first, as the table may grow meanwhile.
    const std::uint32_t size = count(table);
    return {rows<Row>(table), size};
  }
  std::string_view text(ledger::Text text) const {
    return {rows<char>(ledger::kText) + text.offset, text.length};
  }
  std::uint32_t count(ledger::Table table) const { return ledger::load(header_->rows[table]); }

  // Makes the first `count` rows safe to write. If it cannot, `stop_reason()` says why.
  template <class Row>
  bool reserve(ledger::Table table, std::size_t count) {
    return count * sizeof(Row) <= ledger::load(regions_[table].ready_bytes) ||
           grow(table, count * sizeof(Row));
  }
  ledger::StopReason stop_reason() const { return stop_reason_; }

  // Takes so many new rows, which are zeros, and gives the first. False if there is no room.
  template <class Row>
  bool claim(ledger::Table table, std::size_t added, std::uint32_t& first) {
    for (first = count(table); reserve<Row>(table, first + added);) {
      const auto end = static_cast<std::uint32_t>(first + added);
      if (ledger::replace(header_->rows[table], first, end)) return true;
    }
    return false;
  }
  // The row of a new site, or 0 if there is no room.
  std::uint32_t add_site(const ledger::SiteKey& key);

  // For a table that has one writer.
  template <class Row>
  bool append(ledger::Table table, std::span<const Row> added) {
    const std::uint32_t before = count(table);
    if (!reserve<Row>(table, before + added.size())) return false;
    Row* next = rows<Row>(table) + before;
    for (const Row& row : added) *next++ = row;
    ledger::publish(header_->rows[table], before + static_cast<std::uint32_t>(added.size()));
    return true;
  }
  template <class Row>
  bool append(ledger::Table table, const Row& row) {
    return append(table, std::span<const Row>(&row, 1));
  }
  bool append_text(std::span<const char> text, ledger::Text& where) {
    where.length = static_cast<std::uint32_t>(text.size());
    if (!claim<char>(ledger::kText, text.size(), where.offset)) return false;
    std::ranges::copy(text, rows<char>(ledger::kText) + where.offset);
    return true;
  }

  // Empties a table, and gives its pages back if they are many.
  void discard(ledger::Table table);

 private:
  // Mapping n of a table is 8 to the n times as large as the first.
  struct Region {
    char* base = nullptr;
    std::size_t ready_bytes = 0;
  };
  using Mappings = std::array<char*, 8>;

  ledger::StopReason map(long file, const ledger::Settings& settings);
  bool map_tables(long file);
  long open_by_name(int flags) const;
  char* map_again(ledger::Table table, char* smaller, std::size_t bytes) const;
  bool add_mapping(ledger::Table table, std::size_t index);
  bool grow(ledger::Table table, std::size_t bytes);

  ledger::Header* header_ = nullptr;
  char* first_mappings_ = nullptr;
  std::array<Region, ledger::kTableCount> regions_{};
  std::array<Mappings, ledger::kTableCount> mappings_{};
  std::array<ledger::Extent, ledger::kTableCount> extents_{};
  const SessionLink* session_ = nullptr;  // Null if the file has no name.
  std::uint32_t number_ = 0;
  ledger::StopReason stop_reason_ = ledger::StopReason::none;
};

}  // namespace cairn::guest
