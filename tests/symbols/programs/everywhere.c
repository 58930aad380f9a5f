// Allocates as if called from each address on stdin, in the library named, so that a profiler
// has to name them all. Prints the library's load bias. Build it with -O0.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

void* volatile kept;

void allocate_from(unsigned long call) {
  volatile unsigned long* return_address = (unsigned long*)__builtin_frame_address(0) + 1;
  const unsigned long real = *return_address;
  *return_address = call + 1;
  kept = malloc(1);
  *return_address = real;
}

int main(int argc, char** argv) {
  const struct link_map* library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  if (library == NULL) return 1;
  printf("%lx\n", library->l_addr);
  for (unsigned long address; scanf("%lx", &address) == 1;) {
    allocate_from(library->l_addr + address);
  }
  free(kept);
  return 0;
}
