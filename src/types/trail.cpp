#include "types/trail.h"

#include <tsl/robin_set.h>

#include <algorithm>

#include "analysis/name_list.h"
#include "types/code/run_up.h"
#include "types/code/vtables.h"

namespace cairn::types {
namespace {

constexpr std::size_t kMostSteps = 800;
constexpr std::size_t kMostIdleSteps = 48;
constexpr std::size_t kMostCallees = 3;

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

}  // namespace

class Tracker::Walk {
 public:
  enum class Callees : bool { ignored, followed };

  Walk(Tracker& tracker, Machine& machine, Trail& trail, Callees callees)
      : tracker_(tracker), machine_(machine), trail_(trail), callees_(callees) {}

  void run(std::uint64_t start, State state) {
    start_ = start;
    frame_ = state.registers[reg::kFramePointer].unknown;
    for (paths_ = {{start, std::move(state)}}; !paths_.empty() && steps_ < kMostSteps;) {
      Path path = std::move(paths_.back());
      paths_.pop_back();
      while (steps_ < kMostSteps && advance(path)) ++steps_;
    }
    // A constructor's body may be long, but it comes after the vtable is set.
    if (steps_ == kMostSteps && !vtables_.empty()) {
      for (const Path& path : paths_) conclude(path);
    }
    trail_.has_several_classes = vtables_.size() - std::ranges::count(vtables_, 0U) > 1;
    if (vtables_.size() == 1) trail_.vtable = vtables_[0];
    if (tracker_.variables_ && tracker_.names_.symbols().is_folded(start)) trail_.pointers.clear();
  }

 private:
  struct Path {
    std::uint64_t address;
    State state;
    std::uint64_t vtable = 0;
    std::size_t idle_steps = 0;
    bool is_after_call = false;
  };

  // Always false, as the path ends here.
  bool conclude(const Path& path) {
    if (std::ranges::count(vtables_, path.vtable) == 0) vtables_.push_back(path.vtable);
    return false;
  }

  PointerFinder finder(std::uint64_t address, const State& state) {
    return {
        *tracker_.names_.dwarf(), *tracker_.types_, *tracker_.variables_, machine_, state, address};
  }

  void add_pointer(Dwarf_Die target, std::uint64_t offset) {
    const Pointer pointer{&tracker_.types_->describe(target), offset};
    if (std::ranges::count(trail_.pointers, pointer) == 0) trail_.pointers.push_back(pointer);
  }

  bool advance(Path& path) {
    if ((path.address == start_ && steps_ != 0) || path.idle_steps > kMostIdleSteps) {
      return conclude(path);
    }
    if (!seen_.insert(path.address * 0x9e3779b97f4a7c15 >> 7 ^ path.vtable).second) return false;
    const std::uint64_t address = path.address;
    if (tracker_.variables_) finder(address, path.state).add_variables(trail_.pointers);
    const Step step = machine_.step(address, path.state);
    // Padding may follow a call that does not return.
    if (std::exchange(path.is_after_call, false) && step.is_padding) return conclude(path);
    path.address = step.next;
    path.idle_steps = step.used_block ? 0 : path.idle_steps + 1;
    if (step.store) note_store(*step.store, address, path);

    switch (step.flow) {
      case Step::Flow::next: return is_held(path.state) || conclude(path);
      case Step::Flow::stop: return false;
      case Step::Flow::leave: return leave(address, path);
      case Step::Flow::call: return call(step.target, path);
      case Step::Flow::branch:
        if (step.target.address == 0) return true;
        paths_.push_back(path);
        paths_.back().address = step.target.address;
        return true;
      case Step::Flow::jump: break;
    }
    if (step.target.symbol.empty() && step.target.address != 0) {
      path.address = step.target.address;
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
    if (!machine_.origin_of(store.value).is_in_block) return;
    const Unknown home = store.address.unknown;
    const bool is_on_stack =
        home == Unknown::stack ||
        (home == frame_ && static_cast<std::int64_t>(store.address.offset) < 0);
    if (!is_on_stack && home != Unknown::block) trail_.is_kept = true;
    if (!tracker_.variables_ || store.value.unknown != Unknown::block) return;
    if (const auto target = finder(address, path.state).target_of_pointer_at(store.address)) {
      add_pointer(*target, store.value.offset);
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
    const Value first = path.state.registers[reg::kArguments[0]];
    if (never_returns(target.symbol)) return false;
    if (first == kBlock && frees_first_argument(target.symbol)) return conclude(path);
    if (callees_ == Callees::followed && target.address != 0) enter(target.address, path);
    machine_.return_from_call(path.state);
    if (returns_first_argument(target.symbol)) path.state.registers[reg::kResult] = first;
    path.is_after_call = true;
    return true;
  }

  void enter(std::uint64_t function, Path& path) {
    for (const std::size_t number : reg::kArguments) {
      if (path.state.registers[number] != kBlock) continue;
      const bool may_construct = number == reg::kArguments[0] && path.vtable == 0;
      if (!may_construct && (!tracker_.variables_ || !trail_.pointers.empty())) continue;
      if (++callees_entered_ > kMostCallees) return;
      const Trail& callee = tracker_.into_call(function, number);
      if (may_construct) path.vtable = callee.vtable;
      trail_.callees_pointers.insert(trail_.callees_pointers.end(), callee.pointers.begin(),
                                     callee.pointers.end());
    }
  }

  bool leave(std::uint64_t address, const Path& path) {
    const Value result = path.state.registers[reg::kResult];
    if (callees_ == Callees::ignored || !machine_.origin_of(result).is_in_block) {
      return conclude(path);
    }
    trail_.is_returned = true;
    trail_.is_returned_moved = trail_.is_returned_moved || result != kBlock;
    auto type = tracker_.variables_ ? tracker_.variables_->function_at(address) : std::nullopt;
    if (type) type = tracker_.types_->type_of(*type);
    // A function without a result may leave anything in that register.
    const auto target = type ? tracker_.types_->target_of_pointer_in(*type, 0) : std::nullopt;
    if (target && result.unknown == Unknown::block && tracker_.types_->size_of(*type) == 8) {
      add_pointer(*target, result.offset);
    }
    trail_.is_returned_untyped = trail_.is_returned_untyped || (type && !target);
    return conclude(path);
  }

  Tracker& tracker_;
  Machine& machine_;
  Trail& trail_;
  Callees callees_;
  std::uint64_t start_ = 0;
  Unknown frame_{};
  std::vector<Path> paths_;
  tsl::robin_set<std::uint64_t> seen_;
  std::vector<std::uint64_t> vtables_;  // Those that paths ended with.
  std::size_t steps_ = 0;
  std::size_t callees_entered_ = 0;
};

Tracker::Tracker(ModuleNames& names) : names_(names), image_(*names.file()) {
  if (DwarfIndex* dwarf = names.dwarf()) {
    variables_.emplace(*dwarf, types_.emplace(*dwarf), *names.file());
  }
}

const Trail& Tracker::after_call(std::uint64_t return_address) {
  const auto [entry, is_new] = trails_.try_emplace({return_address, reg::kResult});
  Trail& trail = entry->second;
  if (!is_new) return trail;
  Machine machine(image_);
  State state = state_at_call(machine, image_, return_address);
  for (const std::size_t number : reg::kArguments) {
    // The others only held a step of some computation.
    if ((state.unread >> number & 1) != 0) trail.arguments.push_back(state.registers[number]);
  }
  machine.return_from_call(state);
  // A counter or a null pointer from before a loop holds only for its first round.
  const auto is_initial = [&](Value value) {
    return value.is_constant() && !image_.is_constant(value.offset);
  };
  std::erase_if(state.memory, [&](const Store& word) { return is_initial(word.value); });
  for (Value& value : state.registers) {
    if (is_initial(value)) value = machine.fresh_value();
  }
  state.registers[reg::kResult] = kBlock;
  Walk(*this, machine, trail, Walk::Callees::followed).run(return_address, std::move(state));
  return trail;
}

const Trail& Tracker::into_call(std::uint64_t function, std::size_t register_number) {
  const auto [entry, is_new] = trails_.try_emplace({function, register_number});
  if (is_new) {
    Machine machine(image_);
    State state = machine.fresh_state();
    state.registers[register_number] = kBlock;
    Walk(*this, machine, entry->second, Walk::Callees::ignored).run(function, std::move(state));
  }
  return entry->second;
}

}  // namespace cairn::types
