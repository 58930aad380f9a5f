// Data here, and code in the traced process: it runs the CallPlan that x19 points to.

#include <sys/syscall.h>

#include "record/trace/call_plan_layout.h"

        .section .rodata
        .globl  cairn_call_stub, cairn_call_stub_end
        .balign 4
cairn_call_stub:
        ldr     x8, [x19, #CAIRN_PLAN_ERRNO_LOCATION]
        blr     x8
        mov     x20, x0
        ldr     w21, [x0]
        add     x22, x19, #CAIRN_PLAN_STEPS
1:      ldp     x8, x0, [x22]
        ldp     x1, x2, [x22, #16]
        blr     x8
        str     x0, [x22, #CAIRN_STEP_RESULT]
        ldr     x8, [x22, #CAIRN_STEP_COPY_TO]
        str     x0, [x8]
        ldr     x8, [x22, #CAIRN_STEP_BYTES]!
        cbnz    x8, 1b
        str     w21, [x20]
        ldr     x22, [x19, #CAIRN_PLAN_NUMBER]
        tbnz    x22, #63, 2f

        mov     x8, #SYS_rt_sigprocmask
        mov     x0, #2  // SIG_SETMASK
        ldr     x1, [x19, #CAIRN_PLAN_MASK]
        mov     x2, #0
        mov     x3, #8
        svc     #0
        // While a thread is stopped for a system call, the kernel discards a tracer's x7.
        ldr     x7, [x19, #CAIRN_PLAN_RESULT]
        ldr     x7, [x7, #7 * 8]
        mov     x8, x22
        ldp     x0, x1, [x19, #CAIRN_PLAN_ARGUMENTS]
        ldp     x2, x3, [x19, #CAIRN_PLAN_ARGUMENTS + 16]
        ldp     x4, x5, [x19, #CAIRN_PLAN_ARGUMENTS + 32]
        svc     #0
        ldr     x8, [x19, #CAIRN_PLAN_RESULT]
        str     x0, [x8]

2:      ldr     x8, [x19, #CAIRN_PLAN_FRAME]
        mov     sp, x8
        mov     x8, #SYS_rt_sigreturn
        svc     #0
cairn_call_stub_end:

        .section .note.GNU-stack, "", %progbits
