#include "guest/native/process/environment.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "guest/base/initial_stack.h"
#include "guest/base/loaded_object.h"
#include "guest/native/process/seccomp.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"

namespace cairn::guest {
namespace {

constexpr const char* kPreload = "LD_PRELOAD";
constexpr std::size_t kAddedEntries = 4;  // Three variables, and the null that ends the list.

std::string_view recorder_path() { return LoadedObject::recorder().l_name; }

std::size_t count_entries(char* const* environment) {
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  return count;
}

// Where the recorder is in a list of preloads, which colons or spaces separate; or null.
char* find_recorder(char* preloads) {
  for (char* word = preloads; word != nullptr && *word != '\0';) {
    const std::size_t length = std::strcspn(word, ": ");
    if (std::string_view(word, length) == recorder_path()) return word;
    word += length + (word[length] != '\0' ? 1 : 0);
  }
  return nullptr;
}

// Edits an LD_PRELOAD entry in place. False if the recorder was all that it held.
bool remove_recorder(char* entry) {
  char* const preloads = value_in(entry, kPreload);
  char* word = find_recorder(preloads);
  if (word == nullptr) return true;
  const char* rest = word + recorder_path().size();
  if (*rest == '\0' && word == preloads) return false;
  *rest == '\0' ? static_cast<void>(--word) : static_cast<void>(++rest);
  std::memmove(word, rest, std::strlen(rest) + 1);
  return true;
}

bool is_recorders_variable(char* entry) {
  return value_in(entry, ledger::kFolderVariable) != nullptr ||
         value_in(entry, kSeccompVariable) != nullptr;
}

// Writes the parts and a NUL at `text`, which it moves on, and returns where they start.
char* join(char*& text, std::initializer_list<std::string_view> parts) {
  char* const start = text;
  for (const std::string_view part : parts) text = std::copy(part.begin(), part.end(), text);
  *text++ = '\0';
  return start;
}

}  // namespace

std::size_t rewritten_environment_bytes(char* const* environment) {
  constexpr std::size_t kNamesAndPunctuation = 64;
  const char* preloads = find_variable(environment, kPreload);
  return (count_entries(environment) + kAddedEntries) * sizeof(char*) + recorder_path().size() +
         (preloads == nullptr ? 0 : std::strlen(preloads)) +
         std::strlen(recorder.session.folder()) + seccomp_text_length() + kNamesAndPunctuation;
}

char* const* rewrite_environment(char* const* environment, Recording recording,
                                 std::span<char> room) {
  const char* folder = find_variable(environment, ledger::kFolderVariable);
  char* const preloads = find_variable(environment, kPreload);
  if (folder != nullptr && std::strcmp(folder, recorder.session.folder()) != 0) return environment;
  const bool has_recorder = find_recorder(preloads) != nullptr;
  const bool has_filters = seccomp_text_length() != 0;
  if (recording == Recording::carried && folder != nullptr && has_recorder && !has_filters) {
    return environment;
  }

  const std::size_t count = count_entries(environment);
  char** const entries = reinterpret_cast<char**>(room.data());
  char** next = entries;
  char* text = reinterpret_cast<char*>(next + count + kAddedEntries);
  for (char* const entry : std::span(environment, count)) {
    if (value_in(entry, kPreload) == nullptr && !is_recorders_variable(entry)) *next++ = entry;
  }
  if (recording == Recording::carried) {
    *next++ = join(text, {ledger::kFolderVariable, "=", recorder.session.folder()});
    *next++ = has_recorder          ? join(text, {kPreload, "=", preloads})
              : preloads == nullptr ? join(text, {kPreload, "=", recorder_path()})
                                    : join(text, {kPreload, "=", recorder_path(), ":", preloads});
    if (has_filters) {
      *next++ = join(text, {kSeccompVariable, "="});
      // Another thread may have added a filter since the room was measured.
      *write_seccomp_text(text - 1, static_cast<std::size_t>(room.data() + room.size() - text)) =
          '\0';
    }
  } else if (preloads != nullptr) {
    *next = join(text, {kPreload, "=", preloads});
    if (remove_recorder(*next)) ++next;
  }
  *next = nullptr;
  return entries;
}

void clean_own_environment() {
  char** kept = environ != nullptr ? environ : initial_environment();
  for (char* const entry : std::span(kept, count_entries(kept))) {
    if (!is_recorders_variable(entry) && remove_recorder(entry)) *kept++ = entry;
  }
  while (*kept != nullptr) *kept++ = nullptr;
}

}  // namespace cairn::guest
