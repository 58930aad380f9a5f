// The ways between the program's registers and the clock's C++. Until the flags are saved, and
// once they are restored, no instruction here changes them.

#include <sys/syscall.h>

#include "guest/clock/layout.h"

#define SIG_SETMASK 2
#define REGISTER_NAMES r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx

        .macro  label name
        .globl  \name
        .hidden \name
\name:
        .endm

        .macro  set_mask
        mov     $SYS_rt_sigprocmask, %eax
        mov     $SIG_SETMASK, %edi
        mov     $8, %r10d
        syscall
        .endm

        .section .rodata
        .balign 8
all_signals:
        .quad   -1

        .text
// Returns to its caller's translation.
        .globl  cairn_clock_enter
        .type   cairn_clock_enter, @function
cairn_clock_enter:
        popq    %gs:CLOCK_RIP
go_to_rip:
        movq    $CLOCK_EXIT_TO_RIP, %gs:CLOCK_EXIT

        label   cairn_clock_leave_cache
        .set    slot, CLOCK_REGISTERS
        .irp    register, REGISTER_NAMES, rsp
        mov     %\register, %gs:slot
        .set    slot, slot + 8
        .endr
        // Off the signal stack, the kernel would take that for free, and write over its frames.
        mov     %gs:CLOCK_IS_ON_SIGNAL_STACK, %rcx
        jrcxz   1f
        lea     all_signals(%rip), %rsi
        mov     %gs:CLOCK_SELF, %rdx
        lea     CLOCK_MASK_AT_EXIT(%rdx), %rdx
        set_mask
1:      mov     %gs:CLOCK_OWN_STACK, %rsp
        pushf
        testl   $0x40400, (%rsp)  // The alignment check and the direction.
        popq    %gs:CLOCK_FLAGS
        jz      2f
        push    $0x202
        popf
2:      mov     %gs:CLOCK_SELF, %rdi
        call    cairn_clock_dispatch

resume:
        pushq   %gs:CLOCK_FLAGS
        popf
        mov     %gs:CLOCK_RSP, %rsp
// From here to the system call, the thread's `registers` are the program's state.
        label   cairn_clock_resuming
        mov     %gs:CLOCK_HOLDS_SIGNALS, %rcx
        jrcxz   1f
        mov     %gs:CLOCK_SELF, %rsi
        lea     CLOCK_MASK(%rsi), %rsi
        mov     $0, %edx
        set_mask
        movq    $0, %gs:CLOCK_HOLDS_SIGNALS
1:      .set    slot, CLOCK_REGISTERS
        .irp    register, REGISTER_NAMES
        mov     %gs:slot, %\register
        .set    slot, slot + 8
        .endr
        jmp     *%gs:CLOCK_NEXT

// A thread that blocks does so here, and so keeps no flush of the cache waiting.
        label   cairn_clock_system_call
        syscall
        label   cairn_clock_after_system_call
        movq    $CLOCK_EXIT_AFTER_SYSTEM_CALL, %gs:CLOCK_EXIT
        jmp     cairn_clock_leave_cache

// The handler of every signal that the program handles. All signals are blocked.
        label   cairn_clock_signal_entry
        push    %rdi
        push    %rsi
        push    %rdx
        mov     %gs:CLOCK_SELF, %rcx
        call    cairn_clock_on_signal
        test    %al, %al
        pop     %rdx
        pop     %rsi
        pop     %rdi
        mov     $0, %eax
        jnz     go_to_rip
        mov     %rdx, %rdi
        label   cairn_clock_sigreturn
        mov     %rdi, %rsp
        mov     $SYS_rt_sigreturn, %eax
        syscall

        label   cairn_clock_after_sigreturn
        movq    $0, %gs:CLOCK_HOLDS_SIGNALS
        jmp     go_to_rip

        label   cairn_clock_clone
        push    %rbx
        push    %rbp
        mov     %rsi, %rbx
        mov     %rsp, %rbp
        mov     0 * 8(%rdi), %r8
        mov     2 * 8(%rdi), %r10
        mov     9 * 8(%rdi), %rsi
        mov     12 * 8(%rdi), %rdx
        mov     13 * 8(%rdi), %rax
        mov     8 * 8(%rdi), %rdi
        syscall
        test    %rax, %rax
        jz      1f
        pop     %rbp
        pop     %rbx
        ret
1:      xor     %esi, %esi
        cmp     %rsp, %rbp
        cmovne  %rsp, %rsi  // The stack that it was given, if any.
        mov     %rbx, %rdi
        mov     CLOCK_OWN_STACK(%rbx), %rsp
        call    cairn_clock_begin_child
        jmp     resume

// Once the word is cleared, another thread may take this one's stack.
        label   cairn_clock_exit_thread
        movl    $0, (%rdi)
        mov     %rsi, %rdi
        mov     $SYS_exit, %eax
        syscall

// The compiler calls these. libc's would use vector registers.
        label   memset
        mov     %rdi, %r8
        mov     %esi, %eax
        mov     %rdx, %rcx
        rep stosb
        mov     %r8, %rax
        ret

        label   memcpy
        label   memmove
        mov     %rdi, %rax
        mov     %rdi, %rcx
        sub     %rsi, %rcx
        cmp     %rdx, %rcx
        jb      1f
        mov     %rdx, %rcx
        rep movsb
        ret
1:      movzbl  -1(%rsi, %rdx), %ecx
        mov     %cl, -1(%rdi, %rdx)
        dec     %rdx
        jnz     1b
        ret

        .section .note.GNU-stack, "", @progbits
