#include "guest/python/interpreter.h"

#include <algorithm>
#include <string_view>

#include "guest/native/recorder/recorder.h"
#include "guest/python/object_hooks.h"

namespace cairn::guest::python {
namespace {

using Cause = ledger::PythonGap::Cause;

// Finds the symbols of an object that may be Python.
class Symbols {
 public:
  Symbols(const link_map& map, const ObjectFile& file) : map_(map), object_(map) {
    // A program that is linked with libpython.a need not export any of it. Few others use wcstok,
    // so few symbol tables are searched in vain.
    const ElfW(Shdr)* table = file.section_of_type(SHT_SYMTAB);
    if (table == nullptr || object_.find("Py_GetVersion") != nullptr ||
        !object_.imports("wcstok")) {
      return;
    }
    unexported_ = file.rows<ElfW(Sym)>(*table);
    names_ = file.strings(table->sh_link);
  }

  // 0 if the object does not define it.
  std::uintptr_t address(const char* name) const {
    if (const std::uintptr_t exported = object_.address(name)) return exported;
    const auto found = std::ranges::find_if(unexported_, [&](const ElfW(Sym) & symbol) {
      return symbol.st_shndx != SHN_UNDEF && symbol.st_name < names_.size() &&
             __builtin_strcmp(&names_[symbol.st_name], name) == 0;
    });
    return found == unexported_.end() ? 0 : map_.l_addr + found->st_value;
  }
  bool has(const char* name) const { return address(name) != 0; }

  template <class Function>
  bool find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(address(name));
    return function != nullptr;
  }

  // An executable that mentions a library's variable has the copy that is in use.
  std::uintptr_t variable(const char* name) const {
    const std::uintptr_t copy = LoadedObject(*_r_debug.r_map).address(name);
    return copy != 0 ? copy : address(name);
  }

 private:
  const link_map& map_;
  LoadedObject object_;
  std::span<const ElfW(Sym)> unexported_;
  std::span<const char> names_;
};

bool find_api(const Symbols& symbols, Api& api) {
  api.code_type = symbols.variable("PyCode_Type");
  api.type_type = symbols.variable("PyType_Type");
  return api.code_type != 0 && api.type_type != 0 &&
         symbols.find(api.own_thread_state, "PyGILState_GetThisThreadState") &&
         (symbols.find(api.running_thread_state, "PyThreadState_GetUnchecked") ||
          symbols.find(api.running_thread_state, "_PyThreadState_UncheckedGet")) &&
         (symbols.find(api.is_finalizing, "Py_IsFinalizing") ||
          symbols.find(api.is_finalizing, "_Py_IsFinalizing")) &&
         symbols.find(api.main_interpreter, "PyInterpreterState_Main") &&
         symbols.find(api.at_exit, "Py_AtExit") &&
         symbols.find(api.get_allocator, "PyMem_GetAllocator") &&
         symbols.find(api.set_allocator, "PyMem_SetAllocator") &&
         symbols.find(api.get_arena_allocator, "PyObject_GetArenaAllocator") &&
         symbols.find(api.set_arena_allocator, "PyObject_SetArenaAllocator");
}

// Fills in the interpreter's layout and API, unless there is a reason why they cannot be known.
Cause identify(const Symbols& symbols, std::uint32_t version) {
  constexpr std::uint32_t kReleaseCandidate = 0xc0;  // From which on a layout is frozen.
  if (interpreter.map != nullptr) return Cause::second_interpreter;
  if (version == 0) return Cause::old_version;
  if (symbols.has("_Py_DecRefShared")) return Cause::free_threaded;
  const auto* const layout =
      std::ranges::find(kLayouts, version >> 16 & 0xff, &Layout::minor_version);
  if (version >> 24 != 3 || layout == kLayouts.end() || (version & 0xff) < kReleaseCandidate) {
    return Cause::unknown_version;
  }
  Api api{};
  // A code object's instructions follow all its fields, so their offset is its type's basic size.
  if (symbols.has("_Py_NegativeRefcount") || !find_api(symbols, api) ||
      field(symbols.address("PyCode_Type"), kTypeBasicSize) != layout->code_instructions) {
    return Cause::unusual_build;
  }
  interpreter.layout = *layout;
  interpreter.api = api;
  return Cause::none;
}

AddressRange segment_around(const link_map& map, std::uintptr_t address) {
  for (const ElfW(Phdr) & segment : LoadedObject(map).segments()) {
    const AddressRange range{map.l_addr + segment.p_vaddr, segment.p_memsz};
    if (segment.p_type == PT_LOAD && range.contains(address)) return range;
  }
  return {};
}

void note_gap(Cause cause, std::uint32_t version) {
  interpreter.gap = {cause, version};
  if (this_process.status == Status::recording)
    recorder.file.header().gaps.python = interpreter.gap;
}

// The last thing that Py_Finalize calls. The program may now unload Python, or start it again with
// other allocators.
void after_finalization() {
  interpreter.has_exit_function = false;
  if (ledger::load(interpreter.phase) != Phase::running) return;
  unhook_allocators();
  ledger::publish(interpreter.phase, Phase::loaded);
}

void hook() {
  if (Phase seen = Phase::loaded; !ledger::replace(interpreter.phase, seen, Phase::hooking)) return;
  // It fails if 32 others are registered.
  if (!interpreter.has_exit_function && interpreter.api.at_exit(after_finalization) != 0) {
    note_gap(Cause::not_hooked, 0);
    return ledger::publish(interpreter.phase, Phase::absent);
  }
  interpreter.has_exit_function = true;
  // Code objects may have died unseen.
  recorder.code.forget_frames();
  hook_allocators();
  ledger::publish(interpreter.phase, Phase::running);
}

}  // namespace

bool note_loaded(const link_map& map, const ObjectFile& file) {
  if (!recorder.settings().python) return false;
  if (&map == interpreter.map) return true;
  const Symbols symbols(map, file);
  if (symbols.has("pypy_main_startup")) note_gap(Cause::pypy, 0);
  if (!symbols.has("Py_GetVersion")) return false;
  const std::uintptr_t version_address = symbols.address("Py_Version");
  const auto version = version_address == 0 ? 0 : field<std::uint32_t>(version_address, 0);
  if (const Cause cause = identify(symbols, version); cause != Cause::none) {
    note_gap(cause, version);
    return false;
  }
  interpreter.map = &map;
  interpreter.code = segment_around(map, symbols.address("Py_GetVersion"));
  // Hooks that skip calls would miss the moment at which it starts.
  ledger::publish(this_process.half_sample_bytes, 0);
  ledger::publish(interpreter.phase, Phase::loaded);
  return true;
}

void forget_if_unloaded(bool (*is_loaded)(const link_map*)) {
  if (interpreter.map == nullptr || is_loaded(interpreter.map)) return;
  ledger::publish(interpreter.phase, Phase::absent);
  interpreter.map = nullptr;
  interpreter.has_exit_function = false;
  forget_allocators();
}

// Only a call from Python's own code proves that the loader has relocated it. Once there is a main
// interpreter, PYTHONMALLOC and -X dev have chosen the allocators, and no object exists yet.
void hook_if_starting(Anchor anchor) {
  if (ledger::load(interpreter.phase) == Phase::loaded &&
      interpreter.code.contains(cpu::without_signature(anchor[1])) &&
      interpreter.api.main_interpreter() != 0 && interpreter.api.is_finalizing() == 0) {
    hook();
  }
}

// A type that is ready proves that Python's code has run, and so has been relocated.
void hook_if_running() {
  const Api& api = interpreter.api;
  if (interpreter.phase == Phase::loaded &&
      (field(api.type_type, kTypeFlags) & kTypeIsReady) != 0 && api.main_interpreter() != 0 &&
      api.is_finalizing() == 0) {
    hook();
  }
}

void detach() {
  const bool was_running = interpreter.phase == Phase::running;
  ledger::publish(interpreter.phase, Phase::absent);
  if (was_running && !unhook_allocators() && recorder.file.is_open()) {
    recorder.file.header().gaps.python = {Cause::displaced, 0};
  }
  interpreter.map = nullptr;
  interpreter.gap = {};
}

// The reader counts itself and then tests for finalization. The finalizing thread sets that and
// then tests the count. So at least one of them sees the other.
FrameAccess::FrameAccess() {
  const Api& api = interpreter.api;
  const auto may_read = [] {
    return ledger::load(interpreter.phase) == Phase::running &&
           interpreter.api.is_finalizing() == 0;
  };
  if (!may_read() || api.own_thread_state() == 0) return;
  is_counted_ = true;
  ++interpreter.readers;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (may_read()) thread_state_ = api.own_thread_state();
}

bool FrameAccess::may_be_reading_freed_memory() {
  if (interpreter.api.is_finalizing() == 0) return false;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return interpreter.readers != 0;
}

}  // namespace cairn::guest::python
