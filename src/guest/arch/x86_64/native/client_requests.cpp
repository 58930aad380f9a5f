#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "guest/native/allocators/client_requests.h"
#include "guest/native/allocators/detour.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"

extern "C" void cairn_client_request_thunk();  // See thunks.S.

namespace cairn::guest {
namespace {

// Four rotations of %rdi, and xchg %rbx, %rbx. %rax points to the request and its arguments.
constexpr std::string_view kRequestSequence =
    "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb";

// A call through thread-local storage reaches the recorder from any distance.
constinit thread_local auto* client_request_entry = cairn_client_request_thunk;

struct [[gnu::packed]] RequestCall {
  std::array<std::uint8_t, 6> nop = {0x66, 0x0f, 0x1f, 0x44, 0, 0};
  std::array<std::uint8_t, 5> skip_red_zone = {0x48, 0x8d, 0x64, 0x24, 0x80};  // lea -128(%rsp)
  std::array<std::uint8_t, 4> call = {0x64, 0xff, 0x14, 0x25};                 // call *%fs:offset
  std::uint32_t offset;
};
static_assert(sizeof(RequestCall) == kRequestSequence.size());

// `before` is the code that leads up to the sequence at `address`.
void patch_request(const LoadedObject& object, std::uintptr_t address, std::string_view before) {
  // Most sequences only ask whether Valgrind is there, and nothing is lost if they stay unpatched.
  const auto mentions = [&](std::uint32_t kind) {
    return memmem(before.data(), before.size(), &kind, sizeof kind) != nullptr;
  };
  const bool announces_blocks =
      mentions(ClientRequest::malloc_like) ||
      (mentions(ClientRequest::mempool_alloc) && !recorder.settings().journal);

  std::uintptr_t thread_pointer = 0;
  asm("mov %%fs:0, %0" : "=r"(thread_pointer));
  const auto offset =
      static_cast<std::uint32_t>(address_of(&client_request_entry) - thread_pointer);
  measure_vector_state();
  if (!object.overwrite(address, RequestCall{.offset = offset}) && announces_blocks) {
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
        start, std::min(code.size() - start, kWindowBytes + kRequestSequence.size() - 1));
    const char* const end = window.data() + window.size();
    for (const char* at = window.data();; at += kRequestSequence.size()) {
      at = static_cast<const char*>(
          memmem(at, end - at, kRequestSequence.data(), kRequestSequence.size()));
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

// The stack as cairn_client_request_thunk leaves it.
struct ClientRequestFrame {
  std::array<std::uintptr_t, 8> scratch;
  const ClientRequest* request;
  std::array<std::uintptr_t, 2> frame_pointer_and_return;
  std::array<std::uintptr_t, 14> red_zone;
  std::array<std::uintptr_t, 2> red_zone_top;
};

extern "C" [[gnu::used]] void cairn_serve_client_request(ClientRequestFrame& frame) {
  const ClientRequest request = *frame.request;  // The argument array may lie in the red zone.
  // The unwinder wants the anchor where a call would have put it, which is in the red zone.
  const auto borrowed = std::exchange(frame.red_zone_top, frame.frame_pointer_and_return);
  record_client_request(request, frame.red_zone_top.data());
  frame.red_zone_top = borrowed;
}

}  // namespace cairn::guest
