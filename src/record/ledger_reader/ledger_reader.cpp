#include "record/ledger_reader/ledger_reader.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <atomic>
#include <charconv>
#include <sstream>

#include "base/monotonic_clock.h"
#include "ledger/shared_word.h"
#include "record/ledger_reader/folder_access.h"

namespace cairn {

void LedgerReader::Unmap::operator()(ledger::Header* header) const {
  ::munmap(header, ledger::kHeaderBytes);
}

std::optional<LedgerReader> LedgerReader::open(const std::filesystem::path& folder,
                                               std::uint32_t number) {
  LedgerReader reader;
  reader.number_ = number;
  reader.folder_ = folder;
  // The launcher may move a ledger at any moment, but only in this order.
  for (const char* subfolder : {"", kEndedFolder, kSourcesFolder}) {
    reader.file_ =
        open_file_in(folder, std::filesystem::path(subfolder) / std::to_string(number), O_RDWR);
    if (reader.file_) break;
  }
  // The extents are written before the magic, and the magic is read first.
  std::uint64_t magic = 0;
  if (::pread(reader.file_.get(), &magic, sizeof magic, 0) != sizeof magic || magic == 0) {
    return std::nullopt;
  }
  void* mapping = ::mmap(nullptr, ledger::kHeaderBytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                         reader.file_.get(), 0);
  if (mapping == MAP_FAILED) return std::nullopt;
  reader.shared_header_.reset(static_cast<ledger::Header*>(mapping));
  reader.refresh();
  reader.extents_ = reader.header_.extents;
  return reader;
}

LedgerReader LedgerReader::open_source(std::uint32_t number) const {
  std::optional<LedgerReader> source = open(folder_, number);
  if (!source) throw DamagedLedger("its parent");
  return std::move(*source);
}

bool LedgerReader::is_in_use() const { return ::flock(file_.get(), LOCK_SH | LOCK_NB) != 0; }

std::filesystem::path LedgerReader::path() const { return read_symlink(path_through(file_)); }

void LedgerReader::refresh() {
  // A word at a time, so that none is torn.
  auto* copy = reinterpret_cast<std::byte*>(&header_);
  const auto* words = reinterpret_cast<const std::uint64_t*>(shared_header_.get());
  for (std::size_t index = 0; index < sizeof header_ / sizeof *words; ++index) {
    const std::uint64_t word = ledger::load(words[index]);
    std::memcpy(copy + index * sizeof word, &word, sizeof word);
  }
  if (header_.outer_pid != 0) header_.pid = header_.outer_pid;
  if (header_.outer_parent_pid != 0) header_.parent_pid = header_.outer_parent_pid;
}

void LedgerReader::check_rows(ledger::Table table, std::uint64_t first, std::uint64_t end,
                              std::size_t row_bytes) const {
  // Rows that were written take up room, which bounds them far better than the extent of a sparse
  // file does. A file system that compresses may need less.
  constexpr std::uint64_t kAlwaysPossible = 64 << 20;
  if (header_.magic != ledger::kLayoutMagic) throw DamagedLedger("itself");
  struct stat status {};
  if (first > end || end > extents_[table].bytes / row_bytes ||
      (end > kAlwaysPossible / row_bytes &&
       (::fstat(file_.get(), &status) != 0 ||
        end > static_cast<std::uint64_t>(status.st_blocks) * 512 * 8 / row_bytes))) {
    throw DamagedLedger("its own size");
  }
}

void LedgerReader::read_bytes(ledger::Table table, std::uint64_t offset,
                              std::span<std::byte> into) const {
  check_rows(table, offset, offset + into.size(), 1);
  for (offset += extents_[table].offset; !into.empty();) {
    const ssize_t got = ::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got <= 0) throw DamagedLedger("its own size");
    into = into.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
  // Callers read a counter next, to learn whether what they copied changed meanwhile.
  std::atomic_thread_fence(std::memory_order_acquire);
}

std::string LedgerReader::text(ledger::Text text) const {
  const std::vector<char> letters =
      read<char>(ledger::kText, text.offset, std::uint64_t{text.offset} + text.length);
  return {letters.begin(), letters.end()};
}

std::vector<std::string> LedgerReader::command() const {
  std::istringstream words(text(header_.command));
  std::vector<std::string> command;
  for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
  return command;
}

void LedgerReader::signal(std::uint32_t ledger::Header::*word, std::uint32_t value) {
  std::uint32_t& shared = shared_header_.get()->*word;
  ledger::publish(shared, value);
  ::syscall(SYS_futex, &shared, FUTEX_WAKE, 1);
}

void LedgerReader::note_detached() {
  ledger::publish(shared_header_->end_nanoseconds, monotonic_nanoseconds());
  ledger::publish(shared_header_->is_detached, 1);
}

std::vector<std::uint32_t> list_ledgers(const std::filesystem::path& folder) {
  std::vector<std::uint32_t> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    std::uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number != 0) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace cairn
