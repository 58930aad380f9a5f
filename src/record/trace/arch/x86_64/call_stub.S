// Data here, and code in the traced process: it runs the CallPlan that %rbx points to.

#include <sys/syscall.h>

#include "record/trace/call_plan_layout.h"

        .section .rodata
        .globl  cairn_call_stub, cairn_call_stub_end
cairn_call_stub:
        call    *CAIRN_PLAN_ERRNO_LOCATION(%rbx)
        mov     %rax, %r12
        mov     (%rax), %r13d
        lea     CAIRN_PLAN_STEPS(%rbx), %rbp
1:      mov     8(%rbp), %rdi
        mov     16(%rbp), %rsi
        mov     24(%rbp), %rdx
        call    *(%rbp)
        mov     %rax, CAIRN_STEP_RESULT(%rbp)
        mov     CAIRN_STEP_COPY_TO(%rbp), %rcx
        mov     %rax, (%rcx)
        add     $CAIRN_STEP_BYTES, %rbp
        cmpq    $0, (%rbp)
        jne     1b
        mov     %r13d, (%r12)
        cmpq    $0, CAIRN_PLAN_NUMBER(%rbx)
        jl      2f

        mov     $SYS_rt_sigprocmask, %eax
        mov     $2, %edi  // SIG_SETMASK
        mov     CAIRN_PLAN_MASK(%rbx), %rsi
        xor     %edx, %edx
        mov     $8, %r10d
        syscall
        mov     CAIRN_PLAN_NUMBER(%rbx), %rax
        .set    offset, CAIRN_PLAN_ARGUMENTS
        .irp    register, rdi, rsi, rdx, r10, r8, r9
        mov     offset(%rbx), %\register
        .set    offset, offset + 8
        .endr
        syscall
        mov     CAIRN_PLAN_RESULT(%rbx), %rcx
        mov     %rax, (%rcx)

2:      mov     CAIRN_PLAN_FRAME(%rbx), %rsp
        mov     $SYS_rt_sigreturn, %eax
        syscall
cairn_call_stub_end:

        .section .note.GNU-stack, "", @progbits
