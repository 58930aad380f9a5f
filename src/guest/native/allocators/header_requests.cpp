#include "guest/native/allocators/header_requests.h"

#include <cstring>

#define CAIRN_DISABLE
#include "cairn/cairn.h"
#include "guest/base/loaded_object.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/allocators/unseen.h"

namespace cairn::guest {
namespace {

void serve_request(unsigned request, const void* subject, void* block, std::size_t size) {
  const auto pool = static_cast<Pool>(address_of(subject));
  switch (request) {
    // Inside a hooked function, such as an operator new, the block is that function's.
    case CAIRN_REQUEST_ALLOC:
      if (block == nullptr || !(is_plain_call() || should_record_allocation())) break;
      withdraw_chunk_around(pool, block);
      record_allocation_in(pool, block, size, CAIRN_ANCHOR);
      break;
    case CAIRN_REQUEST_EXPECT_CHUNK:
      if (is_plain_call() || should_record_allocation()) expect_chunk(size);
      break;
    case CAIRN_REQUEST_FREE:
      if (is_plain_call() || should_record_free()) record_free_in(pool, block);
      break;
    case CAIRN_REQUEST_CLEAR:
      if (is_plain_call() || should_record_free()) record_clearing(pool);
      break;
    case CAIRN_REQUEST_MARK:
      ensure_started();
      if (subject != nullptr && this_process.status == Status::recording &&
          this_thread.activity != Activity::in_recorder) {
        record_mark(static_cast<const char*>(subject));
      }
      break;
    default: break;
  }
  asm volatile("" : : : "memory");  // No tail call: the anchor is in this frame.
}

}  // namespace

void accept_requests_from(const link_map& map) {
  constexpr ElfW(Word) kFirstVersion = 1;
  const std::span<const char> note = LoadedObject(map).note("cairn", kFirstVersion);
  std::uintptr_t distance = 0;
  if (note.size() != sizeof distance) return;
  std::memcpy(&distance, note.data(), sizeof distance);
  expect_pools();
  const std::uintptr_t pointer = address_of(note.data()) + distance;
  if (!is_attached) {
    *reinterpret_cast<decltype(&serve_request)*>(pointer) = serve_request;
  } else if (!LoadedObject(map).overwrite(pointer, address_of(serve_request))) {
    note_unseen(Unseen::code_is_locked);
  }
}

}  // namespace cairn::guest
