#include "guest/process/environment.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "guest/base/initial_stack.h"
#include "guest/base/loaded_object.h"
#include "guest/recorder/launcher_link.h"

namespace cairn::guest {
namespace {

constexpr const char* kPreload = "LD_PRELOAD";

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
  return (count_entries(environment) + 3) * sizeof(char*) + recorder_path().size() +
         (preloads == nullptr ? 0 : std::strlen(preloads)) + std::strlen(launcher.folder()) +
         kNamesAndPunctuation;
}

char* const* rewrite_environment(char* const* environment, Recording recording, void* room) {
  const char* folder = find_variable(environment, ledger::kFolderVariable);
  char* const preloads = find_variable(environment, kPreload);
  if (folder != nullptr && std::strcmp(folder, launcher.folder()) != 0) return environment;
  const bool has_recorder = find_recorder(preloads) != nullptr;
  if (recording == Recording::carried && folder != nullptr && has_recorder) return environment;

  const std::size_t count = count_entries(environment);
  char** next = static_cast<char**>(room);
  char* text = reinterpret_cast<char*>(next + count + 3);
  for (char* const entry : std::span(environment, count)) {
    if (value_in(entry, kPreload) == nullptr &&
        value_in(entry, ledger::kFolderVariable) == nullptr) {
      *next++ = entry;
    }
  }
  if (recording == Recording::carried) {
    *next++ = join(text, {ledger::kFolderVariable, "=", launcher.folder()});
    *next++ = has_recorder          ? join(text, {kPreload, "=", preloads})
              : preloads == nullptr ? join(text, {kPreload, "=", recorder_path()})
                                    : join(text, {kPreload, "=", recorder_path(), ":", preloads});
  } else if (preloads != nullptr) {
    *next = join(text, {kPreload, "=", preloads});
    if (remove_recorder(*next)) ++next;
  }
  *next = nullptr;
  return static_cast<char**>(room);
}

void clean_own_environment() {
  char** kept = environ != nullptr ? environ : initial_environment();
  for (char* const entry : std::span(kept, count_entries(kept))) {
    if (value_in(entry, ledger::kFolderVariable) == nullptr && remove_recorder(entry)) {
      *kept++ = entry;
    }
  }
  while (*kept != nullptr) *kept++ = nullptr;
}

}  // namespace cairn::guest
