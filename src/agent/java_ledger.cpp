#include "agent/java_ledger.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <chrono>

namespace cairn::jvm {
namespace {

constexpr std::size_t kPageBytes = 4096;

std::uint64_t now_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t most_bytes_of(ledger::Table table, const ledger::Settings& settings) {
  using namespace ledger;
  constexpr std::uint64_t kMiB = 1 << 20;
  const std::uint64_t traces = most_sites(settings.max_stacks);
  const std::uint64_t sites = std::min<std::uint64_t>(2 * traces + kMiB, kMaxJavaSites);
  switch (table) {
    case kText:
    case kJavaFrames: return 128 * kMiB;
    case kJavaTraces: return traces * settings.depth * sizeof(std::uint32_t);
    case kJavaSites: return sites * sizeof(JavaSite);
    case kPoints:
    case kOtherPoints: return kMaxJavaPoints * sizeof(Point);
    case kChanges:
    case kOtherChanges: return 4 * sites * sizeof(Change);
    default: return kPageBytes;
  }
}

// Returns the size of the whole.
std::uint64_t lay_out(std::span<ledger::Extent> extents, const ledger::Settings& settings,
                      std::uint64_t limit) {
  for (std::uint64_t cap = std::uint64_t{1} << 32; cap >= 4 * kPageBytes; cap /= 2) {
    std::uint64_t end = ledger::kHeaderBytes;
    for (std::uint8_t table = 0; table < ledger::kTableCount; ++table) {
      const std::uint64_t wanted = most_bytes_of(static_cast<ledger::Table>(table), settings);
      extents[table] = {end, std::min(cap, (wanted + kPageBytes - 1) / kPageBytes * kPageBytes)};
      end += extents[table].bytes;
    }
    if (end <= limit) return end;
  }
  throw NoSpace();
}

// A store into a page that the disk has no room for raises SIGBUS. Having the kernel make the first
// store turns that into an error.
void claim_page(char* page) {
  constexpr std::size_t kSignalSetBytes = 8;
  if (::syscall(SYS_rt_sigpending, page, kSignalSetBytes) != 0) throw NoSpace();
  std::fill_n(page, kSignalSetBytes, 0);
}

}  // namespace

JavaLedger::JavaLedger(const ledger::Settings& settings, const Descriptor& file) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  // Growing the file past that limit would kill the JVM.
  if (file && ::getrlimit(RLIMIT_FSIZE, &limit) != 0) throw NoSpace();
  const std::uint64_t bytes = lay_out(extents_, settings, limit.rlim_cur);
  if (file && ::ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) throw NoSpace();
  void* const mapping =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
             file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, file.get(), 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  // If this advice is refused, only speed and the size of a core dump suffer.
  ::madvise(mapping, bytes, MADV_RANDOM);
  ::madvise(mapping, bytes, MADV_DONTDUMP);
  base_ = static_cast<char*>(mapping);
  claim_page(base_);
  header().extents = extents_;
  header().rows[ledger::kModules] = 1;
  header().start_nanoseconds = now_nanoseconds();
  add(ledger::kJavaState, ledger::JavaState{});
}

std::uint64_t JavaLedger::microseconds() const {
  return (now_nanoseconds() - header().start_nanoseconds) / 1000;
}

void JavaLedger::claim(ledger::Table table, std::size_t bytes) {
  if (bytes > extents_[table].bytes) throw NoSpace();
  for (std::size_t& claimed = claimed_bytes_[table]; claimed < bytes; claimed += kPageBytes) {
    claim_page(start_of<char>(table) + claimed);
  }
}

ledger::Text JavaLedger::add_text(std::string_view text) {
  const std::lock_guard lock(mutex_);
  return {append<char>(ledger::kText, text), static_cast<std::uint32_t>(text.size())};
}

void JavaLedger::add_warning(std::string_view clause, bool is_loss) {
  const ledger::JavaWarning warning{add_text(clause), is_loss ? 1U : 0U};
  const std::lock_guard lock(mutex_);
  add(ledger::kJavaWarnings, warning);
}

}  // namespace cairn::jvm
