#pragma once

#include <linux/filter.h>

#include <vector>

#include "record/proc/remote_process.h"

namespace cairn {

// The seccomp filters of all the process's threads, each after a word that holds its length. Throws
// an Error if they forbid a call that attaching takes, or cannot be read.
std::vector<sock_filter> checked_seccomp_filters(const RemoteProcess& process);

}  // namespace cairn
