// The instruction clock sends the recorder's calls of other code through here, with the callee in
// %r11. What the callee executes is taken off the thread's count again, and its frames are no
// deepening of the stack. This lies in the recorder so that unwinders can find their way past it.

#include "guest/clock/layout.h"

        .macro  each_stripe operation
        .irp    offset, 0, 8, 16, 24, 32, 40, 48, 56
        \operation %gs:CLOCK_STRIPES + \offset, %r10
        .endr
        .endm

        .macro  keep operand
        pushq   \operand
        .cfi_adjust_cfa_offset 8
        .endm

        .text
        .globl  cairn_uncounted_call
        .hidden cairn_uncounted_call
        .type   cairn_uncounted_call, @function
cairn_uncounted_call:
        .cfi_startproc
        xor     %r10d, %r10d
        each_stripe add
        keep    %r10  // For alignment.
        keep    %r10
        keep    %gs:CLOCK_STACK_HIGH
        keep    %gs:CLOCK_STACK_LOW
        // If an exception leaves the callee, the stack pointer is outside this window.
        movq    $0, %gs:CLOCK_STACK_LOW
        mov     %rsp, %gs:CLOCK_STACK_HIGH
        // The callee may take three arguments on the stack.
        .rept   3
        keep    56(%rsp)
        .endr
        call    *%r11
        mov     24(%rsp), %r10
        mov     %r10, %gs:CLOCK_STACK_LOW
        mov     32(%rsp), %r10
        mov     %r10, %gs:CLOCK_STACK_HIGH
        mov     40(%rsp), %r10
        each_stripe sub
        add     %r10, %gs:CLOCK_STRIPES
        add     $56, %rsp
        .cfi_adjust_cfa_offset -56
        ret
        .cfi_endproc
        .size   cairn_uncounted_call, . - cairn_uncounted_call

// void cairn_jump_to_program(a, b, c, function) jumps to function(a, b, c), whose instructions count.
// It lies before the end marker, so the clock does not send this jump through the routine above.
        .globl  cairn_jump_to_program
        .hidden cairn_jump_to_program
        .type   cairn_jump_to_program, @function
cairn_jump_to_program:
        .cfi_startproc
        jmp     *%rcx
        .cfi_endproc
        .size   cairn_jump_to_program, . - cairn_jump_to_program

        .globl  cairn_uncounted_call_end
        .hidden cairn_uncounted_call_end
cairn_uncounted_call_end:

        .section .note.GNU-stack, "", @progbits
