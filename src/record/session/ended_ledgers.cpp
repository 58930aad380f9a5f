#include "record/session/ended_ledgers.h"
#include <fcntl.h>
#include <sys/stat.h>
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

Descriptor open_dropped_count(const fs::path& recording, int flags) {
  return Descriptor(::open((EndedLedgers::folder_in(recording) / "dropped").c_str(),
                           flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
}

}  // namespace

EndedLedgers::EndedLedgers(fs::path recording)
    : recording_(std::move(recording)), kept_(room_for_ended(recording_), 1) {
  std::error_code ignored;
  fs::create_directory(folder_in(recording_), ignored);
}

std::uint64_t EndedLedgers::dropped_from(const fs::path& recording) {
  std::uint64_t count = 0;
  const Descriptor file = open_dropped_count(recording, O_RDONLY);
  return ::read(file.get(), &count, sizeof count) == sizeof count ? count : 0;
}

void EndedLedgers::keep(const LedgerReader& ledger) {
  const std::string name = std::to_string(ledger.number());
  struct stat file {};
  ::stat((recording_ / name).c_str(), &file);
  if (::rename((recording_ / name).c_str(), (folder_in(recording_) / name).c_str()) != 0) {
    ::unlink((recording_ / name).c_str());
  }
  kept_.add(ledger.number(), rough_peak_of(ledger),
            static_cast<std::uint64_t>(file.st_blocks) * 512);

  while (const std::optional<std::uint32_t> number = kept_.take_surplus()) {
    ::unlink((folder_in(recording_) / std::to_string(*number)).c_str());
    remove_notes(recording_, *number);
    const std::uint64_t count = kept_.dropped();
    [[maybe_unused]] const ssize_t written =
        ::write(open_dropped_count(recording_, O_WRONLY | O_CREAT).get(), &count, sizeof count);
  }
}

bool EndedLedgers::has(std::uint32_t number) const {
  return ::access((folder_in(recording_) / std::to_string(number)).c_str(), F_OK) == 0;
}

}  // namespace cairn
