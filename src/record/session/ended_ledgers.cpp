#include "record/session/ended_ledgers.h"
#include <fcntl.h>
#include <sys/stat.h>
#include "record/ledger_reader/folder_access.h"
#include "record/ledger_reader/ledger_notes.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

std::uint64_t room_for_ended(const fs::path& recording) {
  std::error_code ignored;
  return std::min<std::uint64_t>(256 << 20, fs::space(recording, ignored).available / 8);
}

// Good enough for ranking: what is still in the threads' logs does not count.
std::uint64_t rough_peak_of(const LedgerReader& ledger) {
  const ledger::Header& header = ledger.header();
  std::uint64_t peak = header.interval_peak.bytes;
  try {
    ledger.scan<ledger::Point>(
        header.timeline.points_table(), 0, header.timeline.points,
        [&](const ledger::Point& point) { peak = std::max(peak, point.level.bytes); });
  } catch (const DamagedLedger&) {
    return 0;
  }
  return peak;
}

fs::path ledger_in(const fs::path& subfolder, std::uint32_t number) {
  return subfolder / std::to_string(number);
}

// Returns the room that the file takes up. One that cannot be moved is removed.
std::uint64_t move_ledger(const fs::path& recording, std::uint32_t number, const fs::path& from,
                          const fs::path& to) {
  struct stat file {};
  if (::lstat((recording / ledger_in(from, number)).c_str(), &file) != 0 ||
      !move_in(recording, ledger_in(from, number), ledger_in(to, number))) {
    remove_in(recording, ledger_in(from, number));
    return 0;
  }
  return static_cast<std::uint64_t>(file.st_blocks) * 512;
}

Descriptor open_dropped_count(const fs::path& recording, int flags) {
  return open_file_in(recording, fs::path(kEndedFolder) / "dropped", flags);
}

}  // namespace

EndedLedgers::EndedLedgers(fs::path recording)
    : recording_(std::move(recording)), kept_(room_for_ended(recording_), 1) {
  // Without these, ledgers are removed when they end.
  if (make_folder_in(recording_, kEndedFolder)) make_folder_in(recording_, kSourcesFolder);
}

std::uint64_t EndedLedgers::dropped_from(const fs::path& recording) {
  std::uint64_t count = 0;
  const Descriptor file = open_dropped_count(recording, O_RDONLY);
  return ::read(file.get(), &count, sizeof count) == sizeof count ? count : 0;
}

void EndedLedgers::note_sources(const LedgerReader& ledger) {
  std::vector<std::uint32_t> numbers;
  try {
    for (const auto& ancestor : ledger.read_all<ledger::Ancestor>(ledger::kAncestors)) {
      numbers.push_back(ancestor.ledger);
    }
  } catch (const DamagedLedger&) {
    // The follower reports it, when it reads the same rows.
  }
  if (numbers.empty()) return;
  if (ledger.header().shared_holdings != 0) numbers.push_back(ledger.header().shared_holdings);
  for (const std::uint32_t number : numbers) ++sources_[number].users;
  sources_of_[ledger.number()] = std::move(numbers);
}

void EndedLedgers::drop(std::uint32_t number, const fs::path& subfolder) {
  if (const auto source = sources_.find(number); source != sources_.end()) {
    source_bytes_ +=
        source->second.bytes.emplace(move_ledger(recording_, number, subfolder, kSourcesFolder));
  } else {
    remove_in(recording_, ledger_in(subfolder, number));
  }
  const auto own_sources = sources_of_.extract(number);
  if (!own_sources) return;
  for (const std::uint32_t used : own_sources.mapped()) {
    Source& source = sources_.at(used);
    if (--source.users != 0) continue;
    if (source.bytes) remove_in(recording_, ledger_in(kSourcesFolder, used));
    source_bytes_ -= source.bytes.value_or(0);
    sources_.erase(used);
  }
}

void EndedLedgers::keep(const LedgerReader& ledger) {
  kept_.add(ledger.number(), rough_peak_of(ledger),
            move_ledger(recording_, ledger.number(), "", kEndedFolder));
  while (const std::optional<std::uint32_t> number = kept_.take_surplus(source_bytes_)) {
    drop(*number, kEndedFolder);
    remove_notes(recording_, *number);
    const std::uint64_t count = kept_.dropped();
    [[maybe_unused]] const ssize_t written =
        ::write(open_dropped_count(recording_, O_WRONLY | O_CREAT).get(), &count, sizeof count);
  }
}

bool EndedLedgers::has(std::uint32_t number) const {
  return ::access((recording_ / kEndedFolder / std::to_string(number)).c_str(), F_OK) == 0;
}

}  // namespace cairn
