#pragma once

#include <link.h>

#include <array>
#include <cstdint>

#include "guest/base/loaded_object.h"
#include "guest/base/object_file.h"
#include "guest/native/unwind/checks.h"

// Programs that are built with <valgrind/valgrind.h> announce their pools' blocks by a sequence of
// instructions that does nothing outside of Valgrind.
namespace cairn::guest {

struct ClientRequest {
  // cairn_client_request_thunk lets only this range through.
  enum Kind : std::uintptr_t {
    malloc_like = 0x1301,  // block, size
    free_like,             // block
    create_mempool,        // pool, red zone, is zeroed, flags
    destroy_mempool,       // pool
    mempool_alloc,         // pool, block, size
    mempool_free,          // pool, block
    mempool_trim,          // pool, start and size of what is kept
    move_mempool,          // old pool, new pool
    mempool_change,        // pool, old block, new block, new size
    mempool_exists,        // pool
    resize_in_place,       // block, old size, new size
  };

  Kind kind;
  std::array<std::uintptr_t, 5> arguments;
};

// Makes each such sequence in an object call the recorder. None of its code may be running.
void patch_client_requests(const link_map& map, const ObjectFile& file);

// The same for one, in the code for this processor. False if it cannot.
bool patch_client_request(const LoadedObject& object, std::uintptr_t address);

void record_client_request(const ClientRequest& request, Anchor anchor);

}  // namespace cairn::guest
