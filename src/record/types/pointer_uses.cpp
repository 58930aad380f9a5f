#include "record/types/pointer_uses.h"

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <bit>

#include "base/name_list.h"
#include "record/types/code/call_arguments.h"
#include "record/types/code/vtables.h"

namespace cairn::types {
namespace {

constexpr std::uint64_t kShortLookBack = 160;
constexpr std::uint64_t kLongLookBack = 640;
constexpr std::size_t kMostSteps = 800;
constexpr std::size_t kMostIdleSteps = 48;
// With no variables to go by, a derived class's vtable must not be missed.
constexpr std::size_t kMostIdleStepsOfConstructor = 256;
constexpr std::size_t kMostCallees = 3;
constexpr std::size_t kMostLoops = 3;
constexpr std::size_t kLongestLoop = 64;
constexpr std::uint64_t kLowestVtable = 0x1000;

bool never_returns(std::string_view symbol) {
  return is_any(symbol, {"abort", "exit", "_exit", "err", "errx", "longjmp", "siglongjmp",
                         "__assert_fail", "__stack_chk_fail", "__cxa_throw", "__cxa_rethrow",
                         "_Unwind_Resume", "_ZSt9terminatev"}) ||
         (symbol.starts_with("_ZSt") && contains_any(symbol, {"__throw_"}));
}

// Or a copy of it, which has the same type.
bool returns_first_argument(std::string_view symbol) {
  return is_any(symbol, {"realloc", "memset", "memcpy", "memmove", "strcpy", "strncpy",
                         "__memset_chk", "__memcpy_chk", "__strcpy_chk"});
}

bool frees_first_argument(std::string_view symbol) {
  return symbol == "free" || starts_with_any(symbol, {"_ZdlPv", "_ZdaPv"});
}

// arm64's code reaches globals from an address that it keeps in a register.
bool is_in_variables(const ElfFile& file, std::uint64_t address) {
  return std::ranges::any_of(file.sections(), [&](const ElfFile::Section& section) {
    return (section.header.sh_flags & (SHF_WRITE | SHF_TLS)) == SHF_WRITE &&
           address - section.header.sh_addr < section.header.sh_size;
  });
}

}  // namespace

class Tracker::Walk {
 public:
  enum class Callees : bool { ignored, followed };

  Walk(Tracker& tracker, Machine& machine, PointerUses& uses, Callees callees)
      : tracker_(tracker), machine_(machine), uses_(uses), callees_(callees) {}

  // `home` is where the block was put, if it is not in a register.
  void run(std::uint64_t start, State state, std::optional<Value> home = {}) {
    start_ = start;
    frame_ = state.registers[machine_.processor().frame_pointer].unknown;
    if (tracker_.variables_ && callees_ == Callees::followed) {
      running_ = tracker_.names_.dwarf()->chain_at(start - 1);
    }
    paths_ = {{start, std::move(state)}};
    if (home) note_store({*home, kBlock}, start - 1, paths_[0]);
    while (!paths_.empty() && steps_ < kMostSteps) {
      Path path = std::move(paths_.back());
      paths_.pop_back();
      while (steps_ < kMostSteps && advance(path)) ++steps_;
    }
    // A constructor's body may be long, but it comes after the vtable is set.
    if (steps_ == kMostSteps && !vtables_.empty()) {
      for (const Path& path : paths_) conclude(path);
    }
    uses_.has_several_classes = vtables_.size() - std::ranges::count(vtables_, 0U) > 1;
    if (vtables_.size() == 1) uses_.vtable = vtables_[0];
    if (tracker_.variables_ && tracker_.names_.is_folded(start)) uses_.pointers.clear();
    if (!uses_.pointers.empty()) note_vanished();
  }

 private:
  struct Path {
    std::uint64_t address;
    State state;
    std::uint64_t vtable = 0;
    std::size_t idle_steps = 0;
    bool is_after_call = false;
    bool went_back = false;
  };

  // Paths that meet are merged, unless they have set different vtables or may be about to.
  static std::uint64_t key_of(const Path& path) {
    const auto mixed = [](std::uint64_t word) { return std::rotl(word * 0x9e3779b97f4a7c15, 29); };
    std::uint64_t key = mixed(mixed(path.address) + path.vtable);
    for (const Value& value : path.state.registers) {
      if (value.is_constant() && value.offset >= kLowestVtable && value.offset % 8 == 0) {
        key = mixed(key + value.offset);
      }
    }
    return key;
  }

  void note_vanished() {
    for (const Dwarf_Die& function : running_) {
      for (const Dwarf_Die& type : tracker_.variables_->types_of_vanished(function)) {
        if (const auto target = tracker_.types_->target_of_pointer_in(type, 0)) {
          uses_.vanished.push_back(&tracker_.types_->describe(*target));
        }
      }
    }
  }

  // The offset in the block that an instruction writes to, or calls a function on.
  std::optional<std::uint64_t> offset_worked_on(const Step& step, const State& state) const {
    const Value place = step.flow == Step::Flow::call
                            ? state.registers[machine_.processor().arguments[0]]
                        : step.stores[0] ? step.stores[0]->address
                                         : Value{};
    return place.unknown == Unknown::block ? std::optional(place.offset) : std::nullopt;
  }

  void go_round_again(Path& path) {
    for (std::size_t count = 0; count < kLongestLoop; ++count) {
      const Step step = machine_.step(path.address, path.state);
      const auto offset = offset_worked_on(step, path.state);
      const auto first = first_offsets_.find(path.address);
      if (offset && first != first_offsets_.end() && *offset > first->second) {
        return uses_.strides.push_back({first->second, *offset - first->second});
      }
      if (step.flow == Step::Flow::leave || step.flow == Step::Flow::stop) return;
      if (step.flow == Step::Flow::call) machine_.return_from_call(path.state);
      const bool is_taken = step.flow == Step::Flow::jump ||
                            (step.flow == Step::Flow::branch && step.target.address < step.next);
      path.address = is_taken ? step.target.address : step.next;
    }
  }

  // Always false, as the path ends here.
  bool conclude(const Path& path) {
    if (std::ranges::count(vtables_, path.vtable) == 0) vtables_.push_back(path.vtable);
    return false;
  }

  PointerFinder finder(std::uint64_t address, const State& state) {
    return {
        *tracker_.names_.dwarf(), *tracker_.types_, *tracker_.variables_, machine_, state, address};
  }

  void add_pointer(Dwarf_Die target, std::uint64_t offset, bool is_own) {
    const Pointer pointer{&tracker_.types_->describe(target), offset, false, is_own};
    if (std::ranges::count(uses_.pointers, pointer) == 0) uses_.pointers.push_back(pointer);
  }

  bool advance(Path& path) {
    const bool is_constructing = path.vtable != 0 && !tracker_.variables_;
    if ((path.address == start_ && steps_ != 0) ||
        path.idle_steps > (is_constructing ? kMostIdleStepsOfConstructor : kMostIdleSteps)) {
      return conclude(path);
    }
    if (!seen_.insert(key_of(path)).second) {
      if (path.went_back && !first_offsets_.empty() && ++loops_ <= kMostLoops) go_round_again(path);
      return false;
    }
    const std::uint64_t address = path.address;
    if (tracker_.variables_) finder(address, path.state).add_variables(running_, uses_.pointers);
    const Step step = machine_.step(address, path.state);
    if (const auto offset = offset_worked_on(step, path.state); offset && !running_.empty()) {
      first_offsets_.try_emplace(address, *offset);
    }
    // Padding may follow a call that does not return.
    if (std::exchange(path.is_after_call, false) && step.is_padding) return conclude(path);
    path.address = step.next;
    path.idle_steps = step.used_block ? 0 : path.idle_steps + 1;
    for (const std::optional<Store>& store : step.stores) {
      if (store) note_store(*store, address, path);
    }

    switch (step.flow) {
      case Step::Flow::next: return is_held(path.state) || conclude(path);
      case Step::Flow::stop: return false;
      case Step::Flow::leave: return leave(address, path);
      case Step::Flow::call: return call(step.target, path);
      case Step::Flow::branch:
        if (step.target.address == 0) return true;
        paths_.push_back(path);
        paths_.back().address = step.target.address;
        paths_.back().went_back = step.target.address < address;
        return true;
      case Step::Flow::jump: break;
    }
    if (step.target.symbol.empty() && step.target.address != 0) {
      path.address = step.target.address;
      path.went_back = step.target.address < address;
      return true;
    }
    return call(step.target, path) && leave(address, path);
  }

  static bool is_held(const State& state) {
    const auto is_block = [](const Value& value) { return value.unknown == Unknown::block; };
    return std::ranges::any_of(state.registers, is_block) ||
           std::ranges::any_of(state.memory, is_block, &Store::value);
  }

  void note_store(const Store& store, std::uint64_t address, Path& path) {
    if (store.address == kBlock) set_vtable(store.value, path);
    note_indexing(store.address);
    if (uses_.leading_count == 0 && store.value.is_constant() &&
        (store.address == kBlock || store.address == kBlock + 8)) {
      uses_.leading_count = store.value.offset;
    }
    if (!machine_.origin_of(store.value).is_in_block) return;
    const Unknown home = store.address.unknown;
    const bool is_on_stack =
        home == Unknown::stack ||
        (home == frame_ && static_cast<std::int64_t>(store.address.offset) < 0);
    const auto target = tracker_.variables_
                            ? finder(address, path.state).target_of_pointer_at(store.address)
                            : std::nullopt;
    if (machine_.origin_of(store.address).is_in_block) {
      uses_.points_into_itself = true;
    } else if (!is_on_stack) {
      uses_.is_kept = true;
      const bool is_typed = target && tracker_.types_->size_of(*target) > 1;
      uses_.is_carved = uses_.is_carved || (store.value != kBlock && !is_typed);
    }
    if (target && store.value.unknown == Unknown::block) {
      const std::vector<Dwarf_Die> chain = tracker_.names_.dwarf()->chain_at(address);
      add_pointer(
          *target, store.value.offset,
          !chain.empty() && std::ranges::count(running_, chain[0].addr, &Dwarf_Die::addr) != 0);
    }
  }

  void note_indexing(Value place) {
    const Origin& origin = machine_.origin_of(place);
    if (origin.kind != Origin::Kind::sum) return;
    for (const std::size_t base : {0, 1}) {
      const Value index = origin.from[1 - base];
      if (origin.from[base].unknown != Unknown::block || index.factor <= 1) continue;
      uses_.strides.push_back(
          {origin.from[base].offset + index.offset + place.offset, index.factor});
    }
  }

  // Each constructor sets its own class's, the bases' first. Destructors go back.
  void set_vtable(Value value, Path& path) {
    Image& image = tracker_.image_;
    if (!value.is_constant() || !is_vtable(image, value.offset)) {
      path.vtable = 0;
    } else if (path.vtable == 0 || !is_base_of(image, value.offset, path.vtable)) {
      path.vtable = value.offset;
    }
  }

  bool call(const Image::Target& target, Path& path) {
    const Value first = path.state.registers[machine_.processor().arguments[0]];
    if (never_returns(target.symbol)) return false;
    if (first == kBlock && frees_first_argument(target.symbol)) return conclude(path);
    if (callees_ == Callees::followed && target.address != 0) enter(target.address, path);
    machine_.return_from_call(path.state);
    if (returns_first_argument(target.symbol)) path.state.registers[Processor::kResult] = first;
    path.is_after_call = true;
    return true;
  }

  void enter(std::uint64_t function, Path& path) {
    for (const std::size_t number : machine_.processor().arguments) {
      if (path.state.registers[number] != kBlock) continue;
      const bool may_construct = number == machine_.processor().arguments[0] && path.vtable == 0;
      if (!may_construct && (!tracker_.variables_ || !uses_.pointers.empty())) continue;
      if (++callees_entered_ > kMostCallees) return;
      const PointerUses& callee = tracker_.into_call(function, number);
      if (may_construct) path.vtable = callee.vtable;
      uses_.callees_pointers.insert(uses_.callees_pointers.end(), callee.pointers.begin(),
                                    callee.pointers.end());
    }
  }

  bool leave(std::uint64_t address, const Path& path) {
    const Value result = path.state.registers[Processor::kResult];
    if (callees_ == Callees::ignored || !machine_.origin_of(result).is_in_block) {
      return conclude(path);
    }
    uses_.is_returned = true;
    uses_.is_returned_moved = uses_.is_returned_moved || result != kBlock;
    auto type = tracker_.variables_ ? tracker_.variables_->function_at(address) : std::nullopt;
    if (type) type = tracker_.types_->type_of(*type);
    // A function without a result may leave anything in that register.
    const auto target = type ? tracker_.types_->target_of_pointer_in(*type, 0) : std::nullopt;
    if (target && result.unknown == Unknown::block && tracker_.types_->size_of(*type) == 8) {
      add_pointer(*target, result.offset, true);
    }
    uses_.is_returned_untyped = uses_.is_returned_untyped || (type && !target);
    return conclude(path);
  }

  Tracker& tracker_;
  Machine& machine_;
  PointerUses& uses_;
  Callees callees_;
  std::uint64_t start_ = 0;
  Unknown frame_{};
  std::vector<Dwarf_Die> running_;  // The function that made the call, and those inlined there.
  std::vector<Path> paths_;
  tsl::robin_map<std::uint64_t, std::uint64_t> first_offsets_;  // By the instruction's address.
  tsl::robin_set<std::uint64_t> seen_;
  std::vector<std::uint64_t> vtables_;  // Those that paths ended with.
  std::size_t steps_ = 0;
  std::size_t callees_entered_ = 0;
  std::size_t loops_ = 0;
};

Tracker::Tracker(ModuleNames& names, const Processor& processor)
    : names_(names), image_(*names.file(), processor) {
  if (DwarfIndex* dwarf = names.dwarf()) {
    variables_.emplace(*dwarf, types_.emplace(*dwarf), *names.file());
  }
}

const PointerUses& Tracker::after_call(std::uint64_t return_address) {
  const auto [entry, is_new] = uses_by_call_.try_emplace({return_address, Processor::kResult});
  PointerUses& uses = entry->second;
  if (!is_new) return uses;
  Machine machine(image_);
  State state = state_at_call(machine, image_, return_address, kShortLookBack);
  // The size may have been computed long before.
  if (const Value first = state.registers[machine.processor().arguments[0]];
      variables_ && !first.is_constant() && first.factor == 1) {
    state = state_at_call(machine, image_, return_address, kLongLookBack);
  }
  for (const std::size_t number : machine.processor().arguments) {
    // The others only held a step of some computation.
    if (number == machine.processor().arguments[0] || (state.unread >> number & 1) != 0) {
      uses.arguments.push_back(state.registers[number]);
    }
  }
  machine.return_from_call(state);
  // A counter or a null pointer from before a loop holds only for its first round.
  const auto is_initial = [&](Value value) {
    return value.is_constant() && !image_.is_constant(value.offset) &&
           !is_in_variables(*names_.file(), value.offset);
  };
  std::erase_if(state.memory, [&](const Store& word) { return is_initial(word.value); });
  for (Value& value : state.registers) {
    if (is_initial(value)) value = machine.fresh_value();
  }
  std::optional<Value> home;
  if (image_.called_before(return_address).symbol == "posix_memalign") {
    home = uses.arguments[0];
    state.memory.insert(state.memory.begin(), {*home, kBlock});
  } else {
    state.registers[Processor::kResult] = kBlock;
  }
  Walk(*this, machine, uses, Walk::Callees::followed).run(return_address, std::move(state), home);
  return uses;
}

const PointerUses& Tracker::into_call(std::uint64_t function, std::size_t register_number) {
  const auto [entry, is_new] = uses_by_call_.try_emplace({function, register_number});
  if (is_new) {
    Machine machine(image_);
    State state = machine.fresh_state();
    state.registers[register_number] = kBlock;
    Walk(*this, machine, entry->second, Walk::Callees::ignored).run(function, std::move(state));
  }
  return entry->second;
}

}  // namespace cairn::types
