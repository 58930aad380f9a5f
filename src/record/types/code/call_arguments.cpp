#include "record/types/code/call_arguments.h"

#include <map>

namespace cairn::types {
namespace {

constexpr std::uint64_t kMostFalseStarts = 8;

void merge_into(State& state, const State& other, Machine& machine) {
  for (std::size_t number = 0; number < machine.processor().registers; ++number) {
    state.registers[number] = machine.either(state.registers[number], other.registers[number]);
  }
  state.memory.clear();
}

// Nothing if decoding from `address` misses the call.
std::optional<State> run_to_call(Machine& machine, std::uint64_t address, std::uint64_t end) {
  std::map<std::uint64_t, State> arrivals;  // By the address that is jumped to.
  State state = machine.fresh_state();
  bool is_reached = true;
  while (address < end) {
    if (const auto arrival = arrivals.find(address); arrival != arrivals.end()) {
      if (is_reached) {
        merge_into(state, arrival->second, machine);
      } else {
        state = arrival->second;
      }
      is_reached = true;
    }
    const Step step = machine.step(address, state);
    if (step.next == 0) return std::nullopt;
    if (step.next == end && step.flow == Step::Flow::call) return state;
    is_reached = is_reached || !step.is_padding;
    if (step.flow == Step::Flow::call) {
      machine.return_from_call(state);
    } else if (step.target.address > address && step.target.address < end) {
      const auto [arrival, is_new] = arrivals.try_emplace(step.target.address, state);
      if (!is_new) merge_into(arrival->second, state, machine);
    }
    if (step.flow == Step::Flow::jump || step.flow == Step::Flow::leave ||
        step.flow == Step::Flow::stop) {
      state = machine.fresh_state();
      is_reached = false;
    }
    address = step.next;
  }
  return std::nullopt;
}

}  // namespace

// Decoding may start within an instruction, but falls into step after a few.
State state_at_call(Machine& machine, const Image& image, std::uint64_t return_address,
                    std::uint64_t bytes) {
  std::uint64_t start = return_address - std::min(return_address, bytes);
  while (start < return_address && image.bytes_at(start).size() < return_address - start) ++start;
  for (std::uint64_t skipped = 0; skipped < kMostFalseStarts; ++skipped) {
    if (auto state = run_to_call(machine, start + skipped * 3, return_address)) return *state;
  }
  return machine.fresh_state();
}

}  // namespace cairn::types
