#include "guest/session/ledger_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include <climits>
#include "guest/base/own_memory.h"
#include "guest/session/session_link.h"

namespace cairn::guest {
namespace {

using Extents = std::array<ledger::Extent, ledger::kTableCount>;

constexpr std::size_t mapping_bytes(std::size_t index) {
  return std::max<std::size_t>(32768, cpu::kLargestPage) << 3 * index;
}

std::uint64_t most_bytes_of(ledger::Table table, const ledger::Settings& settings) {
  using namespace ledger;
  constexpr std::uint64_t kMiB = 1 << 20;
  const std::uint64_t sites = most_sites(settings.max_stacks);
  switch (table) {
    case kNodes: return most_nodes(settings.max_stacks, settings.depth) * sizeof(Node);
    case kSites: return sites * sizeof(Site);
    case kSiteKeys: return sites * sizeof(SiteKey);
    case kScratch:
    case kTouched: return sites * sizeof(Change);
    case kChanges:
    case kOtherChanges: return 16 * kMiB + 12 * sites * sizeof(Change);
    case kPoints:
    case kOtherPoints: return kMaxPoints * sizeof(Point);
    case kJournal: return kJournalEntries * sizeof(JournalEntry);
    case kModules: return 60'000 * sizeof(Module);  // A row's number has 16 bits.
    case kLogs: return kMostLogs * sizeof(Log);
    case kLoggedEvents: return 512 * kMiB;
    case kText:
    case kSourceFrames:
    case kFrames: return 128 * kMiB;
    default: return 16 * kMiB;
  }
}

// Returns the file's size. Passing the process's limit on that would raise SIGXFSZ.
std::uint64_t lay_out(Extents& extents, const ledger::Settings& settings) {
  rlimit limit{};
  if (sys(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) != 0) return 0;
  for (std::uint64_t cap = mapping_bytes(7); cap >= cpu::page_bytes(); cap /= 2) {
    std::uint64_t end = whole_pages(ledger::kHeaderBytes);
    for (std::uint8_t table = 0; table < ledger::kTableCount; ++table) {
      const std::uint64_t wanted = most_bytes_of(static_cast<ledger::Table>(table), settings);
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
  // Before Linux 5.14, or in a sandbox. This has the kernel add 0 to a word, atomically, since
  // another thread may be using the page already.
  for (char* page = begin; page < begin + bytes; page += cpu::page_bytes()) {
    const int add_nothing = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0);
    if (sys(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page, add_nothing) < 0) return false;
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
  if (own_memory.is_locked) sys(SYS_munlock, reserved, bytes);
  // Without this advice a disk's file system reads ahead, and fills its cache with zeros around
  // every table.
  sys(SYS_madvise, reserved, bytes, MADV_RANDOM);
  return true;
}

// The tables' first mappings lie side by side.
constexpr std::size_t kFirstMappingsBytes = ledger::kTableCount * mapping_bytes(0);

}  // namespace

ledger::StopReason LedgerFile::create(const SessionLink& session) {
  number_ = ledger::increment(session.shared().ledgers_numbered) + 1;
  session_ = &session;
  return map(open_by_name(O_CREAT | O_EXCL), session.settings());
}

long LedgerFile::open_by_name(int flags) const {
  if (session_ == nullptr) return -ENOENT;
  std::array<char, 16> name{};
  std::to_chars(name.begin(), name.end(), number_);
  return session_->open_in_folder(name.data(), flags);
}

ledger::StopReason LedgerFile::create_private(const ledger::Settings& settings) {
  return map(sys(SYS_memfd_create, &"cairn", MFD_CLOEXEC), settings);
}

// Closes `file`, which may be -errno instead.
ledger::StopReason LedgerFile::map(long file, const ledger::Settings& settings) {
  using enum ledger::StopReason;
  if (file < 0) return file == -ENOSPC ? no_space : no_ledger;
  const std::uint64_t file_bytes = lay_out(extents_, settings);
  ledger::StopReason failure = none;
  // Setting the mode undoes the program's umask. The lock tells cairn that the process is alive.
  if (!make_private(file) || sys(SYS_flock, file, LOCK_EX) != 0) {
    failure = no_ledger;
  } else if (file_bytes != 0 && !map_tables(file)) {
    failure = no_memory;
  } else if (file_bytes == 0 || sys(SYS_ftruncate, file, file_bytes) != 0 ||
             !claim_pages(reinterpret_cast<char*>(header_), ledger::kHeaderBytes)) {
    failure = no_space;
  }
  sys(SYS_close, file);
  if (failure == none) {
    header_->extents = extents_;
  } else {
    close();
  }
  return failure;
}

bool LedgerFile::start_empty(ledger::Kind kind) {
  using namespace ledger;
  header_->kind = kind;
  header_->parent_pid = static_cast<std::uint32_t>(sys(SYS_getppid));
  // The path goes straight into the table, since the caller's stack may be small.
  if (!reserve<char>(kText, PATH_MAX)) return false;
  const long size = sys(SYS_getcwd, rows<char>(kText), PATH_MAX);
  header_->working_directory.length = static_cast<std::uint32_t>(std::max(size, 1L) - 1);
  header_->rows[kText] = header_->working_directory.length;
  return append(kModules, Module{.is_written = 1}) && add_empty_rows();
}

bool LedgerFile::add_empty_rows() {
  using namespace ledger;
  return append(kFrames, Frame{}) && append(kSourceFrames, SourceFrame{}) &&
         append(kNodes, Node{}) && reserve<SiteKey>(kSiteKeys, 1) && append(kSites, Site{});
}

void LedgerFile::take_over() {
  ledger::publish(header_->pid, static_cast<std::uint32_t>(sys(SYS_getpid)));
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
    mappings_[table] = {base};
  }
  return true;
}

void LedgerFile::announce(const SessionLink& session) {
  ledger::publish(header_->magic, ledger::kLayoutMagic);
  ledger::increment(session.shared().ledgers_ready);
}

void LedgerFile::close_tables() {
  for (const Mappings& mappings : mappings_) {
    for (std::size_t index = 1; index < mappings.size(); ++index) {
      unmap(mappings[index], mapping_bytes(index));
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

std::uint32_t LedgerFile::add_site(const ledger::SiteKey& key) {
  using namespace ledger;
  for (std::uint32_t row = count(kSites);
       reserve<SiteKey>(kSiteKeys, row + 1) && reserve<Site>(kSites, row + 1);) {
    if (!replace(header_->rows[kSites], row, row + 1)) continue;
    rows<SiteKey>(kSiteKeys)[row] = key;
    return row;
  }
  return 0;
}

char* LedgerFile::map_again(ledger::Table table, char* smaller, std::size_t bytes) const {
  char* larger = reserve_guarded(bytes);
  // With an old size of 0, mremap maps the same file again, and needs no descriptor.
  if (larger == nullptr ||
      sys(SYS_mremap, smaller, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, larger) >= 0) {
    return larger;
  }
  // qemu-user refuses that. The call may have unmapped the reserved pages, which are then no longer
  // the recorder's to use.
  const long file = open_by_name(0);
  if (file < 0) return nullptr;
  larger = reserve_guarded(bytes);
  const bool is_mapped =
      larger != nullptr && map_shared(larger, bytes, file, extents_[table].offset);
  sys(SYS_close, file);
  return is_mapped ? larger : nullptr;
}

// Threads that do this at once each make a mapping, and all but one give theirs up.
bool LedgerFile::add_mapping(ledger::Table table, std::size_t index) {
  Mappings& mappings = mappings_[table];
  char* smaller = ledger::load(mappings[index - 1]);
  if (ledger::load(mappings[index]) == nullptr) {
    const std::size_t bytes = mapping_bytes(index);
    char* const larger = map_again(table, smaller, bytes);
    if (larger == nullptr) return false;
    if (char* none = nullptr; !ledger::replace(mappings[index], none, larger)) unmap(larger, bytes);
  }
  if (ledger::replace(regions_[table].base, smaller, ledger::load(mappings[index]))) {
    // Otherwise the pages of both mappings would count as resident.
    sys(SYS_madvise, smaller, mapping_bytes(index - 1), MADV_DONTNEED);
  }
  return true;
}

bool LedgerFile::grow(ledger::Table table, std::size_t bytes) {
  constexpr std::size_t kLargestStep = 256 << 10;
  Region& region = regions_[table];
  const std::size_t before = ledger::load(region.ready_bytes);
  if (bytes <= before) return true;
  const std::size_t ready = std::min<std::size_t>(
      whole_pages(bytes + std::min(before / 2, kLargestStep)), extents_[table].bytes);
  const auto fail = [&](ledger::StopReason reason) {
    ledger::publish(stop_reason_, reason);
    return false;
  };
  if (ready < bytes) return fail(ledger::StopReason::no_space);
  for (std::size_t index = 1; ready > mapping_bytes(index - 1); ++index) {
    if (!add_mapping(table, index)) return fail(ledger::StopReason::no_memory);
  }
  if (!claim_pages(ledger::load(region.base) + before, ready - before)) {
    return fail(ledger::StopReason::no_space);
  }
  ledger::raise_to(region.ready_bytes, ready);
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
