// Calls as GCC may when it sees the whole of a function: with live values in every register that
// the function leaves alone, and with the stack not aligned.
#include <string.h>

#include "expect.h"

_Alignas(16) char arena[1 << 20];
char* next = arena;

__asm__(
    ".text; .balign 16; .globl malloc; .type malloc, @function\n"
    "malloc: mov next(%rip), %rax; lea 15(%rax, %rdi), %rdi; and $-16, %rdi\n"
    "  mov %rdi, next(%rip); ret; .size malloc, . - malloc\n"
    ".balign 16; .globl free; .type free, @function\n"
    "free: test %rdi, %rdi; jz 1f; nop; 1: ret; .size free, . - free\n"
    ".balign 16; .globl calloc; .type calloc, @function\n"
    "calloc: imul %rsi, %rdi; jmp malloc; .size calloc, . - calloc\n");

// void crowded(char state[576], int has_avx): loads registers from the state, and stores them back.
__asm__(
    ".macro general op; .set at, 512; .irp r, rcx, rdx, rsi, r8, r9, r10, r11\n"
    "  .if \\op; mov %\\r, at(%rbx); .else; mov at(%rbx), %\\r; .endif; .set at, at + 8\n"
    ".endr; .endm\n"
    ".macro vectors op; test %ebp, %ebp; jz 1f; .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "  .if \\op; vmovdqu %ymm\\n, 32 * \\n(%rbx); .else; vmovdqu 32 * \\n(%rbx), %ymm\\n; .endif\n"
    ".endr; 1:; .endm\n"
    ".globl crowded; .type crowded, @function\n"
    "crowded: .cfi_startproc; push %rbx; push %rbp; .cfi_def_cfa_offset 24; .cfi_offset rbp, -24\n"
    "  mov %rdi, %rbx; mov %esi, %ebp\n"
    "  general 0; vectors 0; mov $777, %edi; call malloc\n"
    "  mov %rax, %rdi; mov 568(%rbx), %rax; call free; mov %rax, 568(%rbx)\n"
    "  general 1; vectors 1; pop %rbp; pop %rbx; ret; .cfi_endproc; .size crowded, . - crowded\n");
void crowded(char* state, int has_avx);

int main(void) {
  char state[576], before[576];
  for (size_t at = 0; at < sizeof state; ++at) state[at] = before[at] = (char)(at * 7 + at / 256);
  crowded(state, __builtin_cpu_supports("avx"));
  CHECK(memcmp(state, before, sizeof state) == 0);
  EXPECT(crowded, 777, 1, 0);
  return 0;
}
