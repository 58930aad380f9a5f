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

        .macro  call_saving_vectors function
        sub     cairn_vector_bytes(%rip), %rsp
        and     $-64, %rsp
        mov     cairn_xsave_mask(%rip), %eax
        test    %eax, %eax
        jnz     1f
        fxsave  (%rsp)
        call    \function
        fxrstor (%rsp)
        jmp     2f
1:      xor     %edx, %edx
        // xsave leaves most of the header as it finds it, and xrstor wants zeros there.
        .irp    offset, 512, 520, 528, 536, 544, 552, 560, 568
        mov     %rdx, \offset(%rsp)
        .endr
        xsave   (%rsp)
        call    \function
        mov     cairn_xsave_mask(%rip), %eax
        xor     %edx, %edx
        xrstor  (%rsp)
2:
        .endm

        .text
        begin   cairn_thunk
        and     $-16, %rsp
        call    cairn_dispatch
        mov     -64(%rbp), %rdx  // The second half of a result.
        end     cairn_thunk

        begin   cairn_thunk_saving_vectors
        call_saving_vectors cairn_dispatch
        lea     -80(%rbp), %rsp
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
        pop     %\register
        .endr
        end     cairn_thunk_saving_vectors

// A patched client request calls this from below the red zone, in the middle of a function. It may
// change only the flags. %rdx keeps the answer that the program gets without Valgrind.
        .globl  cairn_client_request_thunk
        .hidden cairn_client_request_thunk
        .type   cairn_client_request_thunk, @function
        .balign 16
cairn_client_request_thunk:
        .cfi_startproc
        .cfi_def_cfa_offset 136
        .cfi_offset %rip, -136
        cmpq    $0x1301, (%rax)  // The range of ClientRequest::Kind.
        jb      4f
        cmpq    $0x130b, (%rax)
        jbe     3f
4:      ret     $128
3:      push    %rbp
        .cfi_def_cfa_offset 144
        .cfi_offset %rbp, -144
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        .irp    register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
        push    %\register
        .endr
        mov     %rsp, %rdi
        call_saving_vectors cairn_serve_client_request
        lea     -72(%rbp), %rsp
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax, rbp
        pop     %\register
        .endr
        .cfi_def_cfa %rsp, 136
        .cfi_same_value %rbp
        ret     $128
        .cfi_endproc
        .size   cairn_client_request_thunk, . - cairn_client_request_thunk

        .section .note.GNU-stack, "", @progbits
