#include <stdio.h>
#include <stdlib.h>

// What a function allocates in all, and how much of it is never freed.
#define EXPECT(function, bytes, blocks, live) \
  printf("%s %ld %ld %ld\n", #function, (long)(bytes), (long)(blocks), (long)(live))

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)

#define SITE __attribute__((noinline))

// Keeps the compiler from removing an allocation, or making it a tail call.
static inline void* keep(void* block) {
  __asm__ volatile("" : "+r"(block) : : "memory");
  return block;
}
