// A Detour's entrance has made a frame and pushed its context. These complete a HookedCall below
// that, and pass it to cairn_dispatch.
//
// A caller that the compiler saw together with the function may count on any register that the
// function leaves alone (GCC's -fipa-ra), and need not have aligned the stack.

        .macro  begin name
        .globl  \name
        .hidden \name
        .type   \name, @function
        .balign 16
\name:
        .cfi_startproc
        .cfi_def_cfa %rbp, 16
        .cfi_offset %rbp, -16
        .irp    register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
        push    %\register
        .endr
        mov     %rsp, %rdi
        .endm

        .macro  end name
        mov     -16(%rbp), %rax
        leave
        .cfi_def_cfa %rsp, 8
        .cfi_same_value %rbp
        ret
        .cfi_endproc
        .size   \name, . - \name
        .endm

        .text
        begin   cairn_thunk
        and     $-16, %rsp
        call    cairn_dispatch
        end     cairn_thunk

        begin   cairn_thunk_saving_vectors
        sub     cairn_vector_bytes(%rip), %rsp
        and     $-64, %rsp
        mov     cairn_xsave_mask(%rip), %eax
        test    %eax, %eax
        jnz     1f
        fxsave  (%rsp)
        call    cairn_dispatch
        fxrstor (%rsp)
        jmp     2f
1:      xor     %edx, %edx
        // xsave leaves most of the header as it finds it, and xrstor wants zeros there.
        .irp    offset, 512, 520, 528, 536, 544, 552, 560, 568
        mov     %rdx, \offset(%rsp)
        .endr
        xsave   (%rsp)
        call    cairn_dispatch
        mov     cairn_xsave_mask(%rip), %eax
        xor     %edx, %edx
        xrstor  (%rsp)
2:      lea     -80(%rbp), %rsp
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
        pop     %\register
        .endr
        end     cairn_thunk_saving_vectors

        .section .note.GNU-stack, "", @progbits
