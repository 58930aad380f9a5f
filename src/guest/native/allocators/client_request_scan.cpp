#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "guest/native/allocators/client_requests.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"

namespace cairn::guest {
namespace {

// `before` is the code that leads up to the sequence at `address`.
void patch_request(const LoadedObject& object, std::uintptr_t address, std::string_view before) {
  // Most sequences only ask whether Valgrind is there, and nothing is lost if they stay unpatched.
  const auto mentions = [&](std::uint32_t kind) {
    // Where instructions have a fixed size, the number is a part of one, from its sixth bit on.
    const std::uint32_t in_move = kind << 5 | 0xd2800000;
    for (std::size_t at = 0; cpu::kHasLinkRegister && at + 4 <= before.size(); at += 4) {
      std::uint32_t instruction = 0;
      std::memcpy(&instruction, &before[at], sizeof instruction);
      if (((instruction | 0x80000000) & ~31U) == in_move) return true;
    }
    return memmem(before.data(), before.size(), &kind, sizeof kind) != nullptr;
  };
  const bool announces_blocks =
      mentions(ClientRequest::malloc_like) ||
      (mentions(ClientRequest::mempool_alloc) && !recorder.settings().journal);

  if (!patch_client_request(object, address) && announces_blocks) {
    note_unseen(Unseen::code_is_locked);
  }
}

// `code` is, or is a copy of, what is loaded at `address`. True if it has any request.
bool patch_requests_in(const LoadedObject& object, std::uintptr_t address,
                       std::span<const char> code, const ObjectFile& file) {
  constexpr std::size_t kWindowBytes = 1 << 20;
  constexpr std::size_t kLeadBytes = 256;
  bool has_any = false;
  for (std::size_t start = 0; start < code.size(); start += kWindowBytes) {
    const std::span window = code.subspan(
        start, std::min(code.size() - start, kWindowBytes + cpu::kClientRequest.size() - 1));
    const char* const end = window.data() + window.size();
    for (const char* at = window.data();; at += cpu::kClientRequest.size()) {
      at = static_cast<const char*>(
          memmem(at, end - at, cpu::kClientRequest.data(), cpu::kClientRequest.size()));
      if (at == nullptr) break;
      const std::size_t offset = at - code.data();
      patch_request(object, address + offset, {at - std::min(offset, kLeadBytes), at});
      has_any = true;
    }
    if (code.size() > kWindowBytes) file.drop_pages(window);
  }
  return has_any;
}

// The scan reads all of an object's code. So that a build's thousand compilers need not each repeat
// it, an empty file in the recording's folder marks a large object that has no requests.
class ScanMarker {
 public:
  explicit ScanMarker(const LoadedObject& object) {
    constexpr std::size_t kLargeBytes = 512 << 10;
    const auto is_large_code = [](const ElfW(Phdr) & segment) {
      return (segment.p_flags & PF_X) != 0 && segment.p_filesz >= kLargeBytes;
    };
    if (std::ranges::none_of(object.segments(), is_large_code)) return;
    const std::span<const char> id = object.build_id();
    if (id.empty() || id.size() > kLongestId) return;
    char* end = std::ranges::copy(kPrefix, name_.data()).out;
    for (const char byte : id) {
      for (const int shift : {4, 0}) *end++ = "0123456789abcdef"[byte >> shift & 15];
    }
  }

  bool exists() const { return open(0); }
  // If this fails, the next process scans the object again.
  void create() const { open(O_CREAT); }

 private:
  static constexpr std::string_view kPrefix = "scanned-";
  static constexpr std::size_t kLongestId = 32;

  bool open(int flags) const {
    const long file = name_[0] == '\0' ? -1 : recorder.session.open_in_folder(name_.data(), flags);
    if (file >= 0) sys(SYS_close, file);
    return file >= 0;
  }

  std::array<char, kPrefix.size() + 2 * kLongestId + 1> name_{};
};

}  // namespace

void patch_client_requests(const link_map& map, const ObjectFile& file) {
  if (recorder.settings().pages) return;
  const LoadedObject object(map);
  const ScanMarker marker(object);
  if (marker.exists()) return;
  bool has_any = false;
  // An executable segment may hold constants too, so sections come first.
  for (const ElfW(Shdr) & section : file.sections()) {
    if (section.sh_type != SHT_PROGBITS || (section.sh_flags & SHF_EXECINSTR) == 0) continue;
    has_any |=
        patch_requests_in(object, map.l_addr + section.sh_addr, file.rows<char>(section), file);
  }
  if (file.sections().empty()) {
    for (const ElfW(Phdr) & segment : object.segments()) {
      if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) != 0) continue;
      const auto* code = reinterpret_cast<const char*>(map.l_addr + segment.p_vaddr);
      has_any |= patch_requests_in(object, address_of(code), {code, segment.p_filesz}, file);
    }
  }
  if (!has_any) marker.create();
}

}  // namespace cairn::guest
