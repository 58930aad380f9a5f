#include "guest/native/process/seccomp.h"

#include <linux/prctl.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <string_view>

#include "guest/base/initial_stack.h"
#include "guest/base/mutex.h"
#include "guest/base/syscall_hook.h"
#include "guest/native/recorder/record.h"
#include "guest/native/recorder/state.h"
#include "guest/session/session_link.h"
#include "ledger/seccomp_filter.h"

namespace cairn::guest {
namespace {

// The filters lie end to end, each after a word that holds its length. In hex they stay below the
// kernel's limit of 128 KiB for one variable.
constexpr std::size_t kFilterWords = 8000;
constexpr std::size_t kDigitsPerWord = 16;

// The copies of the program's filters. Like the filters, they last until the process ends.
struct SeccompFilters {
  std::array<sock_filter, kFilterWords> words{};
  std::atomic<std::size_t> used_words = 0;
  std::atomic<bool> has_refused = false;
  Mutex mutex;
};
constinit SeccompFilters filters;

// Stands in for a filter that there is no room for, and for the strict mode.
constexpr std::array<sock_filter, 1> kForbidsAll = {{BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL)}};

bool filters_allow(long number, const SystemCallArguments& with) {
  seccomp_data call{static_cast<int>(number), cpu::kAuditArch, address_of(&filters_allow)};
  std::ranges::copy(with, call.args);
  for (auto rest = std::span(filters.words).first(filters.used_words); !rest.empty();) {
    const auto filter = rest.subspan(1, std::min<std::size_t>(rest[0].k, rest.size() - 1));
    if (!ledger::is_allowed_by(filter, call)) {
      filters.has_refused = true;
      return false;
    }
    rest = rest.subspan(1 + filter.size());
  }
  return true;
}

void add_filter(std::span<const sock_filter> filter) {
  const std::size_t used = filters.used_words;
  // Threads often install the same filter, each for itself.
  for (std::size_t at = 0; at < used; at += 1 + filters.words[at].k) {
    if (filters.words[at].k == filter.size() &&
        std::memcmp(&filters.words[at + 1], filter.data(), filter.size_bytes()) == 0) {
      return;
    }
  }
  const std::size_t reserve = 1 + kForbidsAll.size();
  if (used + 1 + filter.size() + reserve > kFilterWords) filter = kForbidsAll;
  if (used + 1 + filter.size() > kFilterWords) return;
  filters.words[used] = {.k = static_cast<std::uint32_t>(filter.size())};
  std::ranges::copy(filter, &filters.words[used + 1]);
  filters.used_words = used + 1 + filter.size();
  seccomp_allows = filters_allow;
}

// Empty if the kernel is going to reject it. Programs pass bad pointers to see what it supports.
std::span<const sock_filter> filter_at(std::uintptr_t address) {
  if (!is_readable(address) || !is_readable(address + 8)) return {};
  const auto& program = *reinterpret_cast<const sock_fprog*>(address);
  const bool is_sound = program.len != 0 && program.len <= BPF_MAXINSNS &&
                        is_readable(address_of(program.filter)) &&
                        is_readable(address_of(program.filter + program.len - 1));
  return is_sound ? std::span(program.filter, program.len) : std::span<const sock_filter>();
}

// The copy is made first, as the filter may apply to all threads at once.
long install_filter(long number, const SystemCallArguments& with, bool is_strict) {
  const ScopedActivity scope(Activity::in_recorder);
  const Locked locked(filters.mutex);
  const std::size_t used = filters.used_words;
  const bool could_probe = is_readable(address_of(&used));
  const auto filter = is_strict || !could_probe ? kForbidsAll : filter_at(with[2]);
  if (!filter.empty()) add_filter(filter);
  const long result = call_kernel(number, with);
  if (result < 0) filters.used_words = used;
  // No stack can be walked without asking the kernel which pages are readable.
  if (!is_readable(address_of(&used))) stop_recording(ledger::StopReason::forbidden_call);
  return result;
}

long call_prctl(const SystemCallArguments& with) {
  const auto option = static_cast<int>(with[0]);
  if (option == PR_SET_SECCOMP) {
    return install_filter(SYS_prctl, with, with[1] == SECCOMP_MODE_STRICT);
  }
  // Reading the cycle counter, by which threads order their events, would raise SIGSEGV.
  if (option == PR_SET_TSC && with[1] == PR_TSC_SIGSEGV && recorder.settings().order_by_cycles) {
    stop_recording(ledger::StopReason::forbidden_call);
  }
  const long result = call_kernel(SYS_prctl, with);
  if (option == PR_SET_NAME) note_thread_renamed(::pthread_self());
  return result;
}

long hook_prctl(int option, long b, long c, long d, long e) {
  return with_errno(call_prctl({option, b, c, d, e}));
}

long hook_sandbox_call(long number, long a, long b, long c, long d, long e, long f) {
  const SystemCallArguments with = {a, b, c, d, e, f};
  if (number == SYS_prctl) return with_errno(call_prctl(with));
  const auto operation = static_cast<unsigned>(a);
  const bool is_strict = operation == SECCOMP_SET_MODE_STRICT;
  return with_errno(is_strict || operation == SECCOMP_SET_MODE_FILTER
                        ? install_filter(number, with, is_strict)
                        : call_kernel(number, with));
}

}  // namespace

void adopt_inherited_seccomp_filters() {
  const char* const value = find_variable(initial_environment(), kSeccompVariable);
  if (value == nullptr) return;
  const std::size_t count = std::min(std::strlen(value) / kDigitsPerWord, kFilterWords);
  for (std::size_t index = 0; index < count; ++index) {
    const char* const digits = value + index * kDigitsPerWord;
    std::uint64_t word = 0;
    std::from_chars(digits, digits + kDigitsPerWord, word, 16);
    filters.words[index] = std::bit_cast<sock_filter>(word);
  }
  adopt_seccomp_filters(count);
}

std::span<sock_filter> room_for_seccomp_filters() { return filters.words; }

void adopt_seccomp_filters(std::size_t words) {
  filters.used_words = std::min(words, kFilterWords);
  if (words != 0) seccomp_allows = filters_allow;
}

bool install_seccomp_hooks() {
  return replace_libc_function("prctl", hook_prctl) &&
         hook_system_call(SYS_prctl, hook_sandbox_call) &&
         hook_system_call(SYS_seccomp, hook_sandbox_call);
}

bool has_seccomp_refused() { return filters.has_refused; }

std::size_t seccomp_text_length() { return filters.used_words * kDigitsPerWord; }

char* write_seccomp_text(char* text, std::size_t room) {
  const std::size_t count = std::min<std::size_t>(room / kDigitsPerWord, filters.used_words);
  for (const sock_filter word : std::span(filters.words).first(count)) {
    for (int shift = 60; shift >= 0; shift -= 4) {
      *text++ = "0123456789abcdef"[std::bit_cast<std::uint64_t>(word) >> shift & 15];
    }
  }
  return text;
}

}  // namespace cairn::guest
