// void* cairn_call_new(size_t size, uintptr_t second, uintptr_t third, void* function)
//
// Calls an operator new, in a frame whose personality routine hears of an exception that passes.
// Unlike a landing pad, that works with whichever unwinder the program throws with.

        .text
        .globl  cairn_call_new
        .hidden cairn_call_new
        .type   cairn_call_new, @function
cairn_call_new:
        .cfi_startproc
        .cfi_personality 0x1b, cairn_personality
        sub     $8, %rsp
        .cfi_adjust_cfa_offset 8
        call    *%rcx
        add     $8, %rsp
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size   cairn_call_new, . - cairn_call_new

        .section .note.GNU-stack, "", @progbits
