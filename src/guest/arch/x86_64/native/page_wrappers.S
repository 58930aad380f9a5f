// libc's wrappers jump here. Each entry pushes an address inside its wrapper before it calls its
// hook, so that to any unwinder the wrapper seems to have made that call, and is the first frame.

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

        .irp    name, mmap, munmap, mremap, brk, shmat, shmdt, syscall
        begin_entry \name
        end_entry \name
        .endr

        .section .note.GNU-stack, "", @progbits
