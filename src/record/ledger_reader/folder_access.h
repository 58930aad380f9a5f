#pragma once

#include <filesystem>

#include "base/descriptor.h"

// A recorded process can plant links and devices in its recording's folder, and may be another
// user's, or in a container. These follow no link below `folder`, open only folders and regular
// files, and act as the folder's owner. A failure leaves its cause in errno.
namespace cairn {

// Leads to what is open, whatever becomes of its name.
std::filesystem::path path_through(const Descriptor& descriptor);

Descriptor open_folder_in(const std::filesystem::path& folder, const std::filesystem::path& name);
// With O_CREAT, a new file is private.
Descriptor open_file_in(const std::filesystem::path& folder, const std::filesystem::path& name,
                        int flags);
// Also true if it exists.
bool make_folder_in(const std::filesystem::path& folder, const std::filesystem::path& name);
bool move_in(const std::filesystem::path& folder, const std::filesystem::path& from,
             const std::filesystem::path& to);
void remove_in(const std::filesystem::path& folder, const std::filesystem::path& name);
void remove_all_in(const std::filesystem::path& folder);

// While it lives, this thread's file operations are another user's. Only root can be someone else.
class ActingUser {
 public:
  ActingUser(uid_t user, gid_t group);
  ActingUser(const ActingUser&) = delete;
  ActingUser& operator=(const ActingUser&) = delete;
  ~ActingUser();

 private:
  bool is_other_;
  uid_t user_before_ = 0;
  gid_t group_before_ = 0;
};

}  // namespace cairn
