// host HOW PLUG_IN: loads a plug-in and runs its main, twice if it is to be unloaded in between.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "expect.h"

static void* load(const char* how, const char* path) {
  if (strcmp(how, "deep") == 0) return dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
  if (strcmp(how, "namespace") == 0) return dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
  if (strcmp(how, "again") == 0) {
    for (int round = 0; round < 300; ++round) dlclose(dlopen(path, RTLD_NOW));
  }
  if (strcmp(how, "memfd") != 0 && strcmp(how, "deleted") != 0) return dlopen(path, RTLD_LAZY);

  char name[64] = "./copy.so";
  const int copy = *how == 'm' ? memfd_create("plug-in", 0) : creat(name, 0700);
  CHECK(sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30) > 0);
  if (*how == 'm') sprintf(name, "/proc/self/fd/%d", copy);
  void* library = dlopen(name, RTLD_NOW);
  close(copy);
  unlink("copy.so");
  return library;
}

int main(int count, char** words) {
  CHECK(count == 3);
  void* library = load(words[1], words[2]);
  CHECK(library != NULL);
  return ((int (*)(void))dlsym(library, "main"))();
}
