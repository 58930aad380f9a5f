#pragma once

namespace cairn::guest {

// glibc holds a thread's TLS until the thread is joined or detached, and then caches it for
// another. At the exit, this moves the blocks of the threads that have ended and were neither from
// the loader's sites, which count as the runtime's, to the calls that created those threads.
void blame_unjoined_threads();

}  // namespace cairn::guest
