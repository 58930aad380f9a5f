#include "guest/recorder/ledger_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include "guest/base/own_memory.h"
#include "guest/recorder/launcher_link.h"

namespace cairn::guest {
namespace {

using Extents = std::array<ledger::Extent, ledger::kTableCount>;

constexpr std::size_t mapping_bytes(std::size_t index) { return std::size_t{32768} << 3 * index; }

std::uint64_t most_bytes_of(ledger::Table table, const ledger::Settings& settings) {
  using namespace ledger;
  constexpr std::uint64_t kMiB = 1 << 20;
  const std::uint64_t sites = most_sites(settings.max_stacks);
  switch (table) {
    case kNodes: return most_nodes(settings.max_stacks, settings.depth) * sizeof(Node);
    case kSites: return sites * sizeof(Site);
    case kSiteNodes: return sites * sizeof(std::uint32_t);
    case kTouched: return sites * sizeof(Change);
    case kChanges:
    case kOtherChanges: return 16 * kMiB + 12 * sites * sizeof(Change);
    case kPoints:
    case kOtherPoints: return kMaxPoints * sizeof(Point);
    case kJournal: return kJournalEvents * sizeof(Event);
    case kLoggedEvents: return 512 * kMiB;
    case kFrames: return 128 * kMiB;
    default: return 16 * kMiB;
  }
}

// Returns the file's size. Passing the process's limit on that would raise SIGXFSZ.
std::uint64_t lay_out(Extents& extents) {
  rlimit limit{};
  if (sys(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) != 0) return 0;
  for (std::uint64_t cap = mapping_bytes(7); cap >= cpu::kPageBytes; cap /= 2) {
    std::uint64_t end = ledger::kHeaderBytes;
    for (std::uint8_t table = 0; table < ledger::kTableCount; ++table) {
      const std::uint64_t wanted =
          most_bytes_of(static_cast<ledger::Table>(table), launcher.settings());
      extents[table] = {end, std::min<std::uint64_t>(whole_pages(wanted), cap)};
      end += extents[table].bytes;
    }
    if (end <= limit.rlim_cur) return end;
  }
  return 0;
}

// A store into a page that the disk has no room for raises SIGBUS. Having the kernel touch the
// page first turns that into an error.
bool claim_pages(char* begin, std::size_t bytes) {
  const long result = sys(SYS_madvise, begin, bytes, MADV_POPULATE_WRITE);
  if (result == 0 || result == -EFAULT || result == -ENOMEM) return result == 0;
  // Before Linux 5.14, or in a sandbox: reading the signal mask into each page does the same.
  for (char* page = begin; page < begin + bytes; page += cpu::kPageBytes) {
    if (sys(SYS_rt_sigprocmask, SIG_BLOCK, 0, page, 8) != 0) return false;
    std::fill_n(page, 8, 0);
  }
  return true;
}

bool make_private(long file) {
  struct stat status {};
  return sys(SYS_fchmod, file, 0600) == 0 ||
         (sys(SYS_fstat, file, &status) == 0 && (status.st_mode & 0600) == 0600);
}

bool map_shared(char* reserved, std::size_t bytes, long file, std::uint64_t offset) {
  if (sys(SYS_mmap, reserved, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) <
      0) {
    return false;
  }
  if (are_new_mappings_locked) sys(SYS_munlock, reserved, bytes);
  // Else a disk's file system reads ahead, and fills its cache with zeros around every table.
  sys(SYS_madvise, reserved, bytes, MADV_RANDOM);
  return true;
}

// The tables' first mappings lie side by side.
constexpr std::size_t kFirstMappingsBytes = ledger::kTableCount * mapping_bytes(0);

}  // namespace

ledger::Trouble LedgerFile::create() {
  const std::uint64_t file_bytes = lay_out(extents_);
  if (file_bytes == 0) return ledger::Trouble::no_space;
  number_ = ledger::increment(launcher.session().ledgers_numbered) + 1;
  std::array<char, 16> name{};
  std::to_chars(name.begin(), name.end(), number_);
  const long file = launcher.open_in_folder(name.data(), O_CREAT | O_EXCL);
  if (file < 0) return file == -ENOSPC ? ledger::Trouble::no_space : ledger::Trouble::no_ledger;

  ledger::Trouble trouble = ledger::Trouble::none;
  // The mode undoes the program's umask. Without the lock, the process would seem to have ended.
  if (!make_private(file) || sys(SYS_flock, file, LOCK_EX) != 0) {
    trouble = ledger::Trouble::no_ledger;
  } else if (!map_tables(file)) {
    trouble = ledger::Trouble::no_memory;
  } else if (sys(SYS_ftruncate, file, file_bytes) != 0 ||
             !claim_pages(reinterpret_cast<char*>(header_), ledger::kHeaderBytes)) {
    trouble = ledger::Trouble::no_space;
  }
  sys(SYS_close, file);
  if (trouble == ledger::Trouble::none) {
    header_->extents = extents_;
  } else {
    close();
  }
  return trouble;
}

bool LedgerFile::map_tables(long file) {
  char* const header = reserve_guarded(ledger::kHeaderBytes);
  header_ = reinterpret_cast<ledger::Header*>(header);
  first_mappings_ = reserve_guarded(kFirstMappingsBytes);
  if (header == nullptr || first_mappings_ == nullptr ||
      !map_shared(header, ledger::kHeaderBytes, file, 0)) {
    return false;
  }
  for (std::size_t table = 0; table < ledger::kTableCount; ++table) {
    char* const base = first_mappings_ + table * mapping_bytes(0);
    if (!map_shared(base, mapping_bytes(0), file, extents_[table].offset)) return false;
    regions_[table].base = base;
    mappings_[table] = {{base}, 1};
  }
  return true;
}

void LedgerFile::announce() {
  ledger::publish(header_->magic, ledger::kLayoutMagic);
  ledger::increment(launcher.session().ledgers_ready);
}

void LedgerFile::close_tables() {
  for (const Mappings& mappings : mappings_) {
    for (std::size_t index = 1; index < mappings.count; ++index) {
      unmap(mappings.bases[index], mapping_bytes(index));
    }
  }
  unmap(first_mappings_, kFirstMappingsBytes);
  first_mappings_ = nullptr;
  regions_ = {};
  mappings_ = {};
}

void LedgerFile::close() {
  close_tables();
  unmap(header_, 1);
  *this = {};
}

bool LedgerFile::grow(ledger::Table table, std::size_t bytes) {
  constexpr std::size_t kLargestStep = 256 << 10;
  Region& region = regions_[table];
  Mappings& mappings = mappings_[table];
  const std::size_t ready = std::min<std::size_t>(
      whole_pages(bytes + std::min(region.ready_bytes / 2, kLargestStep)), extents_[table].bytes);
  trouble_ = ledger::Trouble::no_space;
  if (ready < bytes) return false;

  while (ready > mapping_bytes(mappings.count - 1)) {
    const std::size_t larger_bytes = mapping_bytes(mappings.count);
    char* const larger = reserve_guarded(larger_bytes);
    // With an old size of 0, mremap maps the same file again, and needs no descriptor. If it fails,
    // it may have unmapped the reserved pages, which are then no longer the recorder's to unmap.
    if (larger == nullptr ||
        sys(SYS_mremap, region.base, 0, larger_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, larger) < 0) {
      trouble_ = ledger::Trouble::no_memory;
      return false;
    }
    // Else the pages would count twice as resident.
    sys(SYS_madvise, region.base, region.ready_bytes, MADV_DONTNEED);
    mappings.bases[mappings.count++] = larger;
    ledger::publish(region.base, larger);
  }
  if (!claim_pages(region.base + region.ready_bytes, ready - region.ready_bytes)) return false;
  region.ready_bytes = ready;
  return true;
}

void LedgerFile::discard(ledger::Table table) {
  constexpr std::size_t kKeptBytes = 1 << 20;
  ledger::publish(header_->rows[table], 0);
  Region& region = regions_[table];
  if (region.ready_bytes > kKeptBytes && sys(SYS_madvise, region.base + kKeptBytes,
                                             region.ready_bytes - kKeptBytes, MADV_REMOVE) == 0) {
    region.ready_bytes = kKeptBytes;
  }
}

}  // namespace cairn::guest
