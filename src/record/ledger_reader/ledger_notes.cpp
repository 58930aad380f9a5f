#include "record/ledger_reader/ledger_notes.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/descriptor.h"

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
std::filesystem::path notes_path(const std::filesystem::path& folder, std::uint32_t number) {
  return folder / "notes" / std::to_string(number);
}

}  // namespace

void write_notes(const std::filesystem::path& folder, std::uint32_t number,
                 const LedgerNotes& notes) {
  StoredNotes stored{static_cast<std::uint32_t>(notes.ending.kind),
                     static_cast<std::uint32_t>(notes.ending.code), notes.end_nanoseconds,
                     std::min(notes.memory.size(), kMostMemorySamples)};
  std::copy_n(notes.memory.begin(), stored.samples, stored.memory.begin());
  const std::filesystem::path path = notes_path(folder, number);
  std::error_code ignored;
  std::filesystem::create_directory(path.parent_path(), ignored);
  const Descriptor file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
  if (::write(file.get(), &stored, sizeof stored) != sizeof stored) remove_notes(folder, number);
}

LedgerNotes read_notes(const std::filesystem::path& folder, std::uint32_t number) {
  const Descriptor file(
      ::open(notes_path(folder, number).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  StoredNotes stored{};
  if (::read(file.get(), &stored, sizeof stored) != sizeof stored ||
      stored.ending_kind > static_cast<std::uint32_t>(Ending::Kind::replaced) ||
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
  ::unlink(notes_path(folder, number).c_str());
}

}  // namespace cairn
