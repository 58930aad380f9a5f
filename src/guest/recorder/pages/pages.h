#pragma once

#include "guest/unwind/checks.h"

// `cairn run --pages`: the process's mappings are its blocks, and heap calls are no events.
namespace cairn::guest {

// For a ledger that starts empty: records what is mapped already, and hooks the system calls.
void start_pages();

void note_loader_free_in_pages(const void* block, Anchor anchor);

// mmap runs under malloc's locks, which fork takes after its handlers, so no thread can be kept
// waiting for the fork itself. Instead the child gets a copy of the map that matches its copy of
// the books, and asks the kernel what other threads changed since.
void fork_pages(void (*copy_books)());
void resume_pages_in_parent();
void resume_pages_in_child();

}  // namespace cairn::guest
