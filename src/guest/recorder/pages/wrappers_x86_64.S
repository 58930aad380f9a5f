// libc's wrappers jump here. Each entry pushes an address inside its wrapper before it calls its
// hook, so that to any unwinder the wrapper seems to have made that call, and is the first frame.

#include <sys/syscall.h>

        .macro  begin_entry name
        .text
        .globl  cairn_enter_\name
        .hidden cairn_enter_\name
        .type   cairn_enter_\name, @function
cairn_enter_\name:
        .cfi_startproc
        endbr64
        .endm

        // The return address is at the top of the stack throughout, so one rule serves.
        .macro  end_entry name
        push    cairn_wrapper_\name(%rip)
        call    cairn_hook_\name
        add     $8, %rsp
        ret
        .cfi_endproc
        .size   cairn_enter_\name, . - cairn_enter_\name
        .endm

        .irp    name, mmap, munmap, mremap, brk, shmat, shmdt
        begin_entry \name
        end_entry \name
        .endr

// Other calls are made with the stack as it was, which clone and sigreturn depend on.
        begin_entry syscall
        .irp    number, SYS_mmap, SYS_munmap, SYS_mremap, SYS_brk, SYS_shmat, SYS_shmdt
        cmp     $\number, %edi
        je      1f
        .endr
        mov     %rdi, %rax
        mov     %rsi, %rdi
        mov     %rdx, %rsi
        mov     %rcx, %rdx
        mov     %r8, %r10
        mov     %r9, %r8
        mov     8(%rsp), %r9
        syscall
        mov     %rax, %rdi
        cmp     $-4095, %rax
        jae     cairn_fail_syscall
        ret
1:      mov     %edi, %edi
        end_entry syscall

        .section .note.GNU-stack, "", @progbits
