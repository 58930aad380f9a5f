// libc's syscall() jumps here. A call with no hook is made with the stack as it was, which clone
// and sigreturn depend on.

        .text
        .globl  cairn_system_call_entry
        .hidden cairn_system_call_entry
        .type   cairn_system_call_entry, @function
cairn_system_call_entry:
        .cfi_startproc
        endbr64
        mov     %edi, %eax  // The kernel too ignores the upper half.
        cmp     $512, %eax
        jae     1f
        lea     cairn_system_call_hooks(%rip), %r11
        mov     (%r11, %rax, 8), %r11
        test    %r11, %r11
        jz      1f
        mov     %eax, %edi
        jmp     *%r11

1:      mov     %rdi, %rax
        mov     %rsi, %rdi
        mov     %rdx, %rsi
        mov     %rcx, %rdx
        mov     %r8, %r10
        mov     %r9, %r8
        mov     8(%rsp), %r9
        syscall
        mov     %rax, %rdi
        cmp     $-4095, %rax
        jae     cairn_system_call_failed
        ret
        .cfi_endproc
        .size   cairn_system_call_entry, . - cairn_system_call_entry

        .section .note.GNU-stack, "", @progbits
