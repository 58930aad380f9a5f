// Generated code with no unwind information calls back into C, with a wild
// value in the frame pointer and on the stack. The unwinder may stop there,
// but must not crash or lose the frames below.
// build:
// expect: peak-in runtime_allocate 150000
// expect: peak-in runtime_entry 150000
// expect: peak-in ordinary_caller 20000
// expect: exit 0
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __aarch64__
static const unsigned generated[] = {
    0xa9be7bfd,  // stp x29, x30, [sp, #-32]!
    0xd2c10edd,  // mov x29, unmapped address
    0xa90177fd,  // stp x29, x29, [sp, #16]
    0xd63f0000,  // blr x0
    0xa8c27bfd,  // ldp x29, x30, [sp], #32
    0xd65f03c0,  // ret
};
#else
static const unsigned char generated[] = {
    0x55,                                                        // push rbp
    0x48, 0xbd, 0x00, 0x10, 0x32, 0x54, 0x76, 0x08, 0x00, 0x00,  // mov rbp, unmapped address
    0x55, 0x55,                                                  // push rbp, twice
    0xff, 0xd7,                                                  // call rdi
    0x5d, 0x5d, 0x5d,                                            // pop rbp, three times
    0xc3,                                                        // ret
};
#endif

void* volatile block;
volatile int calls;

__attribute__((noinline)) void runtime_allocate(void) { block = malloc(1500); }
__attribute__((noinline)) void runtime_entry(void) {
  runtime_allocate();
  calls++;
}
__attribute__((noinline)) void ordinary_caller(void) { block = malloc(20000); }

int main(void) {
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return 1;
  memcpy(page, generated, sizeof generated);
  __builtin___clear_cache(page, (char*)page + sizeof generated);
  if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0) return 2;
  for (int i = 0; i < 100; i++) ((void (*)(void (*)(void)))page)(runtime_entry);
  ordinary_caller();
  free(block);
  return 0;
}
