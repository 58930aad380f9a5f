#pragma once

#include "guest/native/recorder/block_sampler.h"
#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/event_log.h"
#include "guest/native/recorder/event_sink.h"
#include "guest/native/recorder/fork.h"
#include "guest/native/recorder/inheritance.h"
#include "guest/native/recorder/instruction_clock.h"
#include "guest/native/recorder/sampler.h"
#include "guest/native/recorder/shadow.h"
#include "guest/native/recorder/stack_check.h"
#include "guest/native/recorder/state.h"
#include "guest/native/recorder/thread.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"

namespace cairn::guest {

// The functions by which heap calls reach the ledger in one mode. record.cpp has them.
struct Route {
  void (*allocation)(std::uintptr_t address, std::size_t size, Anchor anchor) = nullptr;
  void (*release)(std::uintptr_t address) = nullptr;
  void (*resize)(ledger::Event from, ledger::Event to, Anchor anchor) = nullptr;
  // For events that have their sites already. No other thread's event comes between them.
  void (*submit)(std::span<const ledger::Event> events) = nullptr;
};

// Owns all that recording a process takes. There is one, since hooks have nowhere else to find it,
// and it is never destroyed, since threads allocate until the very end. start.cpp sets it up.
struct Recorder {
  // These last for one program, and the child of a fork keeps them.
  std::array<Route, 2> routes;  // Chosen once: for several threads, and for one.
  Shadow shadow;
  StackCheck stack_check;
  InstructionClock clock;
  bool has_started_before = false;

  // These last for one ledger, and the child of a fork starts them again.
  LedgerFile file;
  EventSink events;
  Logs logs;
  ThreadTable threads;
  ForkHandover fork;
  Inheritance inheritance;
  BlockSampler block_sampler;

  // These too last for one program. They come last since they are large.
  SessionLink session;
  Sampler sampler;
  CodeMap code;

  const ledger::Settings& settings() const { return session.settings(); }
  const Route& route() const { return routes[is_single_threaded() ? 1 : 0]; }

  // After `file` has refused to grow.
  void stop_for_full_ledger() const { stop_recording(file.stop_reason()); }

  bool holds_memory() const;
  // For a program that needs the address space: stops recording for good, waits for other threads
  // to finish their events, and unmaps the tables. What was recorded stays in the ledger's file.
  void release_memory();
  // When `cairn attach` ends. No thread is in the recorder, or has a Thread.
  void release_everything();
};

inline constinit Recorder recorder;

}  // namespace cairn::guest
