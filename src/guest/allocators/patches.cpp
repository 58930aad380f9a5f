#include "guest/allocators/patches.h"

#include <algorithm>

#include "guest/allocators/detour.h"
#include "guest/allocators/survey.h"
#include "guest/base/own_memory.h"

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
};

constinit Survey survey;
constinit std::array<PatchedObject, 256> patched_objects{};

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
  Patcher(const link_map& map, Arrival arrival) : map_(map), arrival_(arrival) {}

  bool is_wanted(const AllocatorFunction& function) const {
    // What a plug-in's own operators take from malloc is seen there.
    return function.name.signature->effect != Effect::visit_heap &&
           !(arrival_ == Arrival::as_plug_in && is_own_operator(function));
  }

  void patch(std::span<Patch> patches) {
    const DetourBuilder builder;
    const bool keeps_abi = survey.has_known_allocator() || LoadedObject(map_).is_libc();
    for (std::size_t index = 0; index < patches.size(); ++index) {
      const AllocatorFunction& function = survey.functions()[index];
      Patch& patch = patches[index];
      if (!is_wanted(function)) continue;
      patch.hook = hook_for(function, patch.detour);
      if (builder.build(function.code, keeps_abi, &patch.hook, patch.detour)) {
        patch.function = function.code.begin;
      } else if (!is_observed(builder.forwards_to(function.code))) {
        note_refused(function);
      }
    }
    const bool can_run =
        sys(SYS_mprotect, patches.data(), patches.size_bytes(), PROT_READ | PROT_EXEC) == 0;
    for (std::size_t index = 0; index < patches.size(); ++index) {
      Patch& patch = patches[index];
      if (patch.function == 0) continue;
      if (!can_run) patch.function = 0;
      // With half of the operators hooked, blocks would never be seen to go.
      if (!can_run || (lacks_an_operator_ && patch.hook.may_use_heap) ||
          !LoadedObject(map_).overwrite(patch.function,
                                        DetourBuilder::jump_to(patch.detour, patch.function))) {
        note_refused(survey.functions()[index]);
      }
    }
  }

  void note_refused(const AllocatorFunction& function) {
    const FunctionName& name = function.name;
    const bool is_interposed = arrival_ == Arrival::at_start && &map_ != _r_debug.r_map &&
                               function.is_exported && name.prefix->text.empty() &&
                               (name.families() & kStandard) != 0;
    result.has_unseen |= !is_interposed;
    lacks_an_operator_ |= name.signature->is_operator();
  }

  Patched result;

 private:
  // A known allocator's operators are its own, unless a program that holds it has replaced them.
  bool is_own_operator(const AllocatorFunction& function) const {
    return function.name.signature->is_operator() &&
           (!survey.has_known_allocator() || &map_ == _r_debug.r_map);
  }

  static bool is_observed(std::uintptr_t code) {
    return code != 0 && (DetourBuilder::is_import(code) ||
                         std::ranges::any_of(survey.functions(), [&](const AllocatorFunction& to) {
                           return to.code.begin == code;
                         }));
  }

  Hook hook_for(const AllocatorFunction& function, const Detour& detour) {
    Hook hook{function.name.signature, address_of(detour.original.data()),
              arrival_ == Arrival::at_start ? Pool::shadow : Pool::plug_ins};
    hook.is_also_delete =
        function.is_also_delete && arrival_ == Arrival::at_start && !survey.has_known_allocator();
    hook.may_use_heap = is_own_operator(function);
    if (hook.may_use_heap && !survey.has_known_allocator()) hook.pool = Pool::operator_new;
    (hook.may_use_heap ? result.has_own_operators : result.has_allocator) = true;
    for (const AllocatorFunction& other : survey.functions()) {
      if (other.name.signature->effect == Effect::visit_heap) hook.visit_heap = other.code.begin;
    }
    return hook;
  }

  const link_map& map_;
  Arrival arrival_;
  bool lacks_an_operator_ = false;
};

}  // namespace

Patched patch_allocators(const link_map& map, Arrival arrival) {
  survey.take(map);
  Patcher patcher(map, arrival);
  patcher.result.has_unseen = survey.has_nameless_allocator();
  const auto is_wanted = [&](const AllocatorFunction& one) { return patcher.is_wanted(one); };
  if (std::ranges::none_of(survey.functions(), is_wanted)) return patcher.result;

  const std::size_t count = survey.functions().size();
  auto* const unused = std::ranges::find(patched_objects, nullptr, &PatchedObject::map);
  void* const room =
      unused == patched_objects.end() ? nullptr : map_near(range_of(map), count * sizeof(Patch));
  if (room == nullptr) return {.has_unseen = true};
  *unused = {&map, {static_cast<Patch*>(room), count}};
  patcher.patch(unused->patches);
  return patcher.result;
}

const Hook* hook_at(std::uintptr_t function) {
  for (const PatchedObject& object : patched_objects) {
    const auto patch = std::ranges::find(object.patches, function, &Patch::function);
    if (function != 0 && patch != object.patches.end()) return &patch->hook;
    if (object.map == nullptr) break;
  }
  return nullptr;
}

void drop_patches(bool (*is_loaded)(const link_map*)) {
  for (PatchedObject& object : patched_objects) {
    if (object.map == nullptr || is_loaded(object.map)) continue;
    unmap(object.patches.data(), object.patches.size());
    object = {};
  }
}

}  // namespace cairn::guest
