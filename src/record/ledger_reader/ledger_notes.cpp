#include "record/ledger_reader/ledger_notes.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <span>

#include "record/ledger_reader/folder_access.h"

namespace cairn {
namespace {

// It fits in a page.
struct StoredNotes {
  std::uint32_t ending_kind;
  std::uint32_t ending_code;
  std::uint64_t end_nanoseconds;
  std::uint64_t samples;
  std::array<MemorySample, kMostMemorySamples> memory;
};

// In a folder of their own, since the ledgers' is listed whenever a process starts.
constexpr const char* kNotesFolder = "notes";

std::filesystem::path notes_name(std::uint32_t number) {
  return std::filesystem::path(kNotesFolder) / std::to_string(number);
}

}  // namespace

std::optional<Ending> ending_stated_in(const ledger::Header& header) {
  if (header.is_detached != 0) return Ending{Ending::Kind::running};
  if (header.has_exited == 0) return std::nullopt;
  return Ending{Ending::Kind::exited, static_cast<int>(header.exit_status & 0xff)};
}

void write_notes(const std::filesystem::path& folder, std::uint32_t number,
                 const LedgerNotes& notes) {
  StoredNotes stored{static_cast<std::uint32_t>(notes.ending.kind),
                     static_cast<std::uint32_t>(notes.ending.code), notes.end_nanoseconds,
                     std::min(notes.memory.size(), kMostMemorySamples)};
  std::copy_n(notes.memory.begin(), stored.samples, stored.memory.begin());
  if (!make_folder_in(folder, kNotesFolder)) return;
  const Descriptor file = open_file_in(folder, notes_name(number), O_WRONLY | O_CREAT);
  if (::write(file.get(), &stored, sizeof stored) != sizeof stored) remove_notes(folder, number);
}

LedgerNotes read_notes(const std::filesystem::path& folder, std::uint32_t number) {
  const Descriptor file = open_file_in(folder, notes_name(number), O_RDONLY);
  StoredNotes stored{};
  if (::read(file.get(), &stored, sizeof stored) != sizeof stored ||
      stored.ending_kind > static_cast<std::uint32_t>(Ending::Kind::running) ||
      stored.ending_code > 255 || stored.samples > kMostMemorySamples) {
    return {};
  }
  LedgerNotes notes{
      {static_cast<Ending::Kind>(stored.ending_kind), static_cast<int>(stored.ending_code)},
      stored.end_nanoseconds};
  for (const MemorySample& sample : std::span(stored.memory).first(stored.samples)) {
    const std::uint64_t all_bits = sample.microseconds | sample.heap_bytes |
                                   sample.anonymous_bytes | sample.file_bytes | sample.stack_bytes;
    if (all_bits >> 56 == 0 &&
        (notes.memory.empty() || notes.memory.back().microseconds <= sample.microseconds)) {
      notes.memory.push_back(sample);
    }
  }
  return notes;
}

void remove_notes(const std::filesystem::path& folder, std::uint32_t number) {
  remove_in(folder, notes_name(number));
}

}  // namespace cairn
