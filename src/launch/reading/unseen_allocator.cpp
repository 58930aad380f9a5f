#include "launch/reading/unseen_allocator.h"

#include <array>
#include <utility>

#include "ledger/allocator_notes.h"

namespace cairn {
namespace {

std::string describe_causes(std::uint32_t causes) {
  using enum ledger::Unseen;
  constexpr auto kCauses = std::to_array<std::pair<ledger::Unseen, const char*>>({
      {stripped, "its file is stripped of symbols"},
      {unpatchable, "a function is too short to patch, or begins with a loop"},
      {cloned_or_inlined, "the compiler cloned or inlined its functions"},
      {code_is_locked, "the system forbids changing code (PR_SET_MDWE, SELinux or seccomp)"},
      {no_decoder, "Zydis could not be loaded"},
      {no_memory, "there was no memory for its hooks (ulimit -v?)"},
      {folded, "the linker folded its free with another function (link without --icf)"},
      {in_bulk, "it frees or allocates many blocks at once, and does not list them"},
      {loader_unwatched, "it is in a plug-in, and the loader could not be watched"},
  });
  std::string text = "it has an allocator of its own that cairn could not observe";
  const char* separator = ": ";
  for (const auto& [cause, description] : kCauses) {
    if ((causes & static_cast<std::uint32_t>(cause)) == 0) continue;
    text.append(std::exchange(separator, "; ")).append(description);
  }
  return text;
}

}  // namespace

Gap gap_of_unseen_allocator(std::uint32_t causes) {
  if (causes != static_cast<std::uint32_t>(ledger::Unseen::unreadable_file)) {
    return {describe_causes(causes), true};
  }
  return {
      "cairn could not read the file of the program or of a library, and so would miss an "
      "allocator that it does not export"};
}

}  // namespace cairn
