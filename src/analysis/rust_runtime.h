#pragma once

#include <vector>

#include "profile/profile.h"

namespace cairn {

// For each stack, whether what it allocates is kept by Rust's standard library for the life of the
// process or of a thread. Empty if none is.
Table<StackId, std::uint8_t> stacks_kept_by_rust(const Profile& profile);

// The exception: the recorder blames a thread that ended unjoined on the call that created it.
bool is_unjoined_rust_thread(const Profile& profile, const Site& site);

// In a stripped program: the sites of the main thread's name and of the record that holds it.
std::vector<SiteId> nameless_sites_kept_by_rust(const Profile& profile, const Process& process);

}  // namespace cairn
