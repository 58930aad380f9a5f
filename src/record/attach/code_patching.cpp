#include "record/attach/code_patching.h"

#include <algorithm>

namespace cairn {
namespace {

using ledger::CodeChange;

std::span<const std::byte> bytes_for(const CodeChange& change, Patching direction) {
  const auto& code = direction == Patching::put_in ? change.after : change.before;
  return std::as_bytes(std::span(code).first(std::min(change.length, code.size())));
}

std::vector<CodeChange> changes_to_write(const RemoteProcess& process,
                                         std::span<const CodeChange> changes, Patching direction) {
  const Patching reverse = direction == Patching::put_in ? Patching::take_out : Patching::put_in;
  std::vector<CodeChange> wanted;
  for (const CodeChange& change : changes) {
    std::vector<std::byte> present(bytes_for(change, direction).size());
    present.resize(process.read_some(change.address, present));
    if (std::ranges::equal(present, bytes_for(change, direction))) continue;
    if (std::ranges::equal(present, bytes_for(change, reverse))) {
      wanted.push_back(change);
    } else if (direction == Patching::put_in) {
      throw Error(
          "the code at {:#x} in process {} has been changed by another tool, such as a debugger; "
          "take that out first",
          change.address, process.pid());
    }
  }
  return wanted;
}

// Where a thread at that address can go on once the changes are written; 0 if nowhere.
std::uint64_t moved_address(std::uint64_t address, std::span<const CodeChange> changes,
                            Patching direction) {
  for (const CodeChange& change : changes) {
    const std::uint64_t offset = address - change.address;
    if (offset == 0 || offset >= change.length) continue;
    return direction == Patching::put_in && offset < change.moved.size() ? change.moved[offset] : 0;
  }
  return address;
}

}  // namespace

bool needs_patching(const RemoteProcess& process, std::span<const CodeChange> changes,
                    Patching direction) {
  return !changes_to_write(process, changes, direction).empty();
}

bool try_to_patch(const RemoteProcess& process, const StoppedThreads& threads,
                  const RemoteMappings& mappings, std::span<const CodeChange> changes,
                  Patching direction) {
  const std::vector<CodeChange> wanted = changes_to_write(process, changes, direction);
  const auto moved = [&](std::uint64_t address) {
    return moved_address(address, wanted, direction);
  };
  // A copy of an instruction works whether or not the hook is in, so threads are moved first.
  for (const std::unique_ptr<Tracee>& thread : threads) {
    const std::uint64_t address = thread->program_counter();
    // The kernel takes a thread back by an instruction to make its call again.
    const std::optional<trace::CallAtStop> call = thread->call();
    if (call && call->will_restart && moved(address - 1) != address - 1) return false;
    if (moved(address) != address) {
      if (moved(address) == 0) return false;
      trace::Registers registers = thread->registers();
      trace::set_program_counter(registers, moved(address));
      thread->set_registers(registers);
    }
    for (const trace::InterruptedContext& context : thread->signal_frames(mappings)) {
      const std::uint64_t target = moved(context.program_counter);
      if (target == context.program_counter) continue;
      if (target == 0 && thread->may_be_in_handler_of(context)) return false;
      if (target != 0) process.write(context.program_counter_address, target);
    }
  }
  for (const CodeChange& change : wanted)
    process.write_bytes(change.address, bytes_for(change, direction));
  return true;
}

}  // namespace cairn
