#include "guest/native/allocators/patches.h"

#include <algorithm>

#include "guest/base/own_memory.h"
#include "guest/native/allocators/allocator_scan.h"
#include "guest/native/allocators/detour.h"
#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/attach/code_changes.h"

namespace cairn::guest {
namespace {

struct alignas(64) Patch {
  Detour detour;
  Hook hook;
  std::uintptr_t function;  // 0 if it could not be patched.
};

struct PatchedObject {
  const link_map* map;
  std::span<Patch> patches;
  HeapState state;
  // For a later attach, which uses the patches again: a thread may still be running their code.
  Patched result;
  std::uint64_t identity;
};

std::uint64_t identity_of(const link_map& map) {
  return is_attached ? LoadedObject(map).fingerprint() + map.l_addr : 0;
}

void drop(PatchedObject& object) {
  unmap(object.patches.data(), object.patches.size());
  object = {};
}

constinit AllocatorScan scan;
// As many as the recorder's code map has room for. Only the rows in use are ever touched.
constexpr std::size_t kMostPatchedObjects = 16384;
constinit std::span<PatchedObject> patched_objects;

PatchedObject* unused_object() {
  const auto unused = std::ranges::find(patched_objects, nullptr, &PatchedObject::map);
  if (unused != patched_objects.end()) return &*unused;
  PatchedObject* const rows = patched_objects.empty()
                                  ? map_private<PatchedObject>(kMostPatchedObjects)
                                  : patched_objects.data();
  if (rows == nullptr || patched_objects.size() == kMostPatchedObjects) return nullptr;
  patched_objects = {rows, patched_objects.size() + 1};
  return &patched_objects.back();
}

AddressRange range_of(const link_map& map) {
  AddressRange range;
  for (const ElfW(Phdr) & segment : LoadedObject(map).segments()) {
    if (segment.p_type != PT_LOAD) continue;
    if (range.bytes == 0) range.begin = map.l_addr + segment.p_vaddr;
    range.bytes = map.l_addr + segment.p_vaddr + segment.p_memsz - range.begin;
  }
  return range;
}

class Patcher {
 public:
  Patcher(const link_map& map, const ObjectFile& file, Arrival arrival)
      : map_(map), file_(file), arrival_(arrival) {}

  Patched patch(PatchedObject& object) {
    choose_pools(object.state);
    const std::span<Patch> patches = object.patches;
    for (std::size_t index = 0; index < patches.size(); ++index) {
      prepare(scan.functions()[index], patches[index]);
    }
    const long protection_error = make_executable(patches.data(), patches.size_bytes());
    for (std::size_t index = 0; index < patches.size(); ++index) {
      Patch& patch = patches[index];
      // Hook all the operators or none: with only some, blocks would never be seen to be freed.
      if (patch.function == 0 || (lacks_an_operator_ && patch.hook.may_use_heap)) continue;
      if (protection_error != 0 ||
          !LoadedObject(map_).overwrite(patch.function,
                                        DetourBuilder::jump_to(patch.detour, patch.function))) {
        note_refused(scan.functions()[index],
                     protection_error == -ENOMEM ? Unseen::no_memory : Unseen::code_is_locked);
      } else if (is_attached) {
        note_moved_instructions(patch.function, patch.detour);
      }
    }
    if (protection_error != 0) std::ranges::fill(patches, Patch{});
    return result_;
  }

 private:
  bool is_executable() const { return &map_ == _r_debug.r_map; }

  // What the executable defines, or a library exports from the start, serves the whole program.
  bool serves_program(bool as_operator) const {
    return arrival_ == Arrival::at_start &&
           (is_executable() || scan.has_known_allocator() ||
            std::ranges::any_of(scan.functions(), [&](const AllocatorFunction& function) {
              return function.is_exported &&
                     (function.name.signature->is_operator() == as_operator ||
                      function.is_also_delete || function.is_also_new);
            }));
  }

  void choose_pools(HeapState& own) {
    const bool has_malloc = std::ranges::any_of(scan.functions(), [](const auto& function) {
      return !function.name.signature->is_operator();
    });
    const bool shares_heap = !has_malloc || serves_program(false);
    const bool shares_operators = serves_program(true);
    own.heap = shares_heap ? Pool::shadow : new_private_pool();
    own.operators = shares_operators ? Pool::operator_new : new_private_pool();
    state_ = shares_heap && shares_operators ? &program_heap : &own;
  }

  void prepare(const AllocatorFunction& function, Patch& patch) {
    const Signature& signature = *function.name.signature;
    if (!signature.is_hooked()) return;
    // A function that uses the allocator's variables does the same under any name. One that does
    // not, such as an empty free, may have been folded with a function that has another purpose.
    const bool is_folded = !scan.has_known_allocator() &&
                           builder_.is_self_contained(function.code) &&
                           shares_address(map_, file_, function.code.begin);
    // A malloc that uses no variable and calls nothing has no memory to hand out.
    if (is_folded && !signature.is_release()) return;
    patch.hook = hook_for(function, patch.detour);
    patch.hook.is_folded = is_folded;
    const bool keeps_abi = scan.has_known_allocator() || LoadedObject(map_).is_libc();
    if (builder_.build(function.code, keeps_abi, &patch.hook, patch.detour)) {
      patch.function = function.code.begin;
      // With nothing to stand in for malloc, this is how it gets the quick hooks.
      const bool is_plain = patch.hook.pool == Pool::shadow && !patch.hook.is_also_new;
      const std::uintptr_t quick =
          is_attached && keeps_abi && is_plain ? malloc_hook_for(patch.function) : 0;
      if (quick != 0) DetourBuilder::bypass_dispatch(patch.detour, quick);
    } else if (!is_observed(builder_.forwards_to(function.code))) {
      note_refused(function, builder_.has_decoder() ? Unseen::unpatchable : Unseen::no_decoder);
    }
  }

  void note_refused(const AllocatorFunction& function, Unseen cause) {
    const FunctionName& name = function.name;
    const bool is_interposed = !is_attached && arrival_ == Arrival::at_start && !is_executable() &&
                               function.is_exported && name.prefix->text.empty() &&
                               (name.families() & kStandard) != 0;
    if (!is_interposed) note_unseen(cause);
    lacks_an_operator_ |= name.signature->is_operator();
  }

  // A known allocator's operators are its own, unless a program that holds it has replaced them.
  bool is_own_operator(const AllocatorFunction& function) const {
    return function.name.signature->is_operator() &&
           (!scan.has_known_allocator() || is_executable());
  }

  static bool is_observed(std::uintptr_t code) {
    return code != 0 && (DetourBuilder::is_import(code) ||
                         std::ranges::any_of(scan.functions(), [&](const AllocatorFunction& to) {
                           return to.code.begin == code;
                         }));
  }

  Hook hook_for(const AllocatorFunction& function, const Detour& detour) {
    const bool is_known = scan.has_known_allocator();
    Hook hook{function.name.signature, address_of(detour.original.data()), state_->heap};
    hook.state = state_;
    hook.is_also_delete = function.is_also_delete && !is_known;
    hook.is_also_new = function.is_also_new;
    hook.may_use_heap = is_own_operator(function);
    if (hook.may_use_heap && !is_known) hook.pool = state_->operators;
    hook.may_carve = !is_known && hook.pool != Pool::shadow && !LoadedObject(map_).is_libc();
    result_.has_pools |= hook.may_use_heap || hook.may_carve;
    if (result_.has_pools && !pools.are_expected) expect_pools();
    result_.has_own_operators |= hook.may_use_heap && state_->operators == Pool::operator_new;
    result_.has_allocator |= !hook.may_use_heap && hook.pool == Pool::shadow;
    for (const AllocatorFunction& other : scan.functions()) {
      const Effect effect = other.name.signature->effect;
      if (effect == Effect::visit_heap) hook.visit_heap = other.code.begin;
    }
    return hook;
  }

  const link_map& map_;
  const ObjectFile& file_;
  Arrival arrival_;
  const DetourBuilder builder_;
  HeapState* state_ = nullptr;
  Patched result_;
  bool lacks_an_operator_ = false;
};

}  // namespace

Patched patch_allocators(const link_map& map, const ObjectFile& file, Arrival arrival) {
  for (PatchedObject& known : patched_objects) {
    if (known.map != &map) continue;
    if (!is_attached || known.identity != identity_of(map)) {
      drop(known);
      continue;
    }
    if (known.result.has_pools) expect_pools();
    return known.result;
  }
  scan.take(map, file);
  const std::size_t count = scan.functions().size();
  if (count == 0) return {};
  PatchedObject* const object = unused_object();
  void* const room = object == nullptr ? nullptr : map_near(range_of(map), count * sizeof(Patch));
  if (room == nullptr) {
    note_unseen(Unseen::no_memory);
    return {.has_allocator = true};
  }
  *object = {&map, {static_cast<Patch*>(room), count}};
  object->identity = identity_of(map);
  return object->result = Patcher(map, file, arrival).patch(*object);
}

bool defines_allocator(const link_map& map) {
  scan.take(map, ObjectFile(map));
  return !scan.functions().empty();
}

const Hook* hook_at(std::uintptr_t function) {
  for (const PatchedObject& object : patched_objects) {
    const auto patch = std::ranges::find(object.patches, function, &Patch::function);
    if (function != 0 && patch != object.patches.end()) return &patch->hook;
  }
  return nullptr;
}

void drop_patches(bool (*is_loaded)(const link_map*), bool can_record) {
  for (PatchedObject& object : patched_objects) {
    if (object.map == nullptr || is_loaded(object.map)) continue;
    for (const Pool pool : {object.state.heap, object.state.operators}) {
      if (can_record && pool != Pool::shadow) record_unmapped_blocks(pool);
    }
    drop(object);
  }
  if (is_attached) forget_unloaded_changes();
}

}  // namespace cairn::guest
