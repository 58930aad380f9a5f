#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

// Whether a program that is about to start can be recorded. The launcher asks about the first
// one, and the guest about those that follow.
// The linker's name for the ELF header of cairn's own file, which says what processor it is for.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers)
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace cairn::ledger {

enum class Recordability : std::uint32_t {
  recordable,
  unwanted,   // By the user's choice.
  is_static,  // Its dynamically linked children can still be recorded.
  other_cpu,
  other_libc,
  privileged,    // It is setuid or setgid, so the loader ignores preloads.
  out_of_reach,  // After a change of user or root, the recorder or the recording cannot be opened.
  unannounced,   // It was started by a raw system call, with whatever environment that gave it.
  no_room,       // For cairn's variables, in memory or within the limit on an environment.
  is_static_go,
};

constexpr bool is_static(Recordability recordability) {
  return recordability == Recordability::is_static || recordability == Recordability::is_static_go;
}

// Otherwise the loader would complain on the program's stderr, or refuse to start it.
constexpr bool tolerates_preload(Recordability recordability) {
  return recordability == Recordability::recordable || is_static(recordability);
}

// `File` has `bool read(void* into, size_t bytes, uint64_t offset)`, which fails if it is short.
template <class File>
Recordability recordability_of_elf(const File& file) {
  Elf64_Ehdr header{};
  if (!file.read(&header, sizeof header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return Recordability::recordable;
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != __ehdr_start.e_machine) {
    return Recordability::other_cpu;
  }
  Elf64_Phdr segment{};
  bool is_go = false;
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    if (!file.read(&segment, sizeof segment, header.e_phoff + index * sizeof segment)) break;
    if (std::array<char, 4> owner{}; segment.p_type == PT_NOTE && !is_go) {
      is_go = file.read(owner.data(), owner.size(), segment.p_offset + sizeof(Elf64_Nhdr)) &&
              owner == std::array<char, 4>{'G', 'o'};
    }
    if (segment.p_type != PT_INTERP) continue;
    std::array<char, 256> loader{};
    if (segment.p_filesz >= loader.size() ||
        !file.read(loader.data(), segment.p_filesz, segment.p_offset)) {
      return Recordability::recordable;
    }
    const bool is_musl = std::string_view(loader.data()).find("-musl") != std::string_view::npos;
    return is_musl ? Recordability::other_libc : Recordability::recordable;
  }
  return is_go ? Recordability::is_static_go : Recordability::is_static;
}

// `File` is also constructed from a path, and has `bool is_privileged()`.
template <class File>
Recordability recordability_of(const char* path) {
  constexpr int kMostInterpreters = 4;
  std::array<char, 257> line{};
  for (int level = 0;; ++level) {
    const File file(path);
    line = {};
    file.read(line.data(), line.size() - 1, 0);
    if (line[0] != '#' || line[1] != '!' || level == kMostInterpreters) {
      return file.is_privileged() ? Recordability::privileged : recordability_of_elf(file);
    }
    char* interpreter = line.data() + 2;
    while (*interpreter == ' ' || *interpreter == '\t') ++interpreter;
    interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
    path = interpreter;
  }
}

inline bool changes_identity(const struct stat& file, uid_t user, gid_t group) {
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != user) ||
         ((file.st_mode & S_ISGID) != 0 && (file.st_mode & S_IXGRP) != 0 && file.st_gid != group);
}

}  // namespace cairn::ledger
