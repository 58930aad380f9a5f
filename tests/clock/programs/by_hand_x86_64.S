// Code whose every instruction is known, and which does what no compiler would.

        .macro  function name
        .text
        .globl  \name
        .type   \name, @function
\name:
        .endm

// void count_between_blocks(long turns): 2 + 27 * turns + 3 instructions lie between the two heap
// calls, the second's slot of the linkage table included.
        function count_between_blocks
        push    %rbx
        mov     %rdi, %rbx
        mov     $1001, %edi
        call    malloc@PLT
        lea     leaf(%rip), %rsi
        lea     3f(%rip), %rdx
1:      mov     $3, %ecx        // 1
2:      nop                     // 3
        loop    2b              // 3
        call    leaf            // 3
        call    *%rsi           // 3
        push    %rax            // 1
        call    releasing       // 2
        jmp     *%rdx           // 1
3:      mov     $39, %eax       // 1: getpid
        syscall                 // 1
        cmp     %eax, %eax      // 1
        jne     1b              // 1
        jb      1b              // 1
        jmp     4f              // 1
4:      nop                     // 1
        xchg    %rax, %rcx      // 1
        dec     %rbx            // 1
        jnz     1b              // 1
        mov     $1002, %edi
        call    malloc@PLT
        pop     %rbx
        ret

leaf:   nop
        ret
releasing:
        ret     $8

// uint64_t churn_state(long turns): a hash of flags, registers and the red zone, as they come
// through every kind of branch.
        function churn_state
        push    %rbx
        mov     $1, %ebx
        lea     pass(%rip), %rsi
1:      mov     %rbx, %rax
        imul    $0x3779b97f, %rdi, %rcx
        add     %rcx, %rax
        call    pass
        call    *%rsi
        push    %rsi
        call    *(%rsp)
        call    releasing
        lea     2f(%rip), %rdx
        mov     %rax, -8(%rsp)
        mov     %rcx, -128(%rsp)
        jmp     *%rdx
2:      mov     -8(%rsp), %r8
        mov     -128(%rsp), %r9
        js      3f
        jo      3f
        jp      3f
3:      xchg    %rcx, %r10
        mov     $0, %ecx
        shl     %cl, %rdx       // This keeps the flags, and so does the next.
        repe cmpsb
        jrcxz   4f
        ud2
4:      pushf
        pop     %rdx
        and     $0x8d5, %edx
        shl     $16, %edx
        testb   $1, word(%rip)
        setnz   %dh
        .irp    part, %rdx, %rax, %r10, %r8, %r9, word(%rip)
        imul    $31, %rbx
        add     \part, %rbx
        .endr
        dec     %rdi
        jnz     1b
        mov     %rbx, %rax
        pop     %rbx
        ret

pass:   ret

// Each faults at its label, with 7 in %rax and 9 in %rcx.
        .macro  faulting name, instruction:vararg
        function \name
        mov     $7, %eax
        mov     $9, %ecx
        .globl  \name\()_at
\name\()_at:
        \instruction
        ret
        .endm
        faulting load_from, mov (%rdi), %rax
        faulting call_through, call *(%rdi)
        faulting jump_through, jmp *(%rdi)
        faulting divide_by, div %rdi
        faulting undefined, ud2
        faulting breakpoint, int3

// void keep_vectors(const void* from, void* to, int has_avx512): through code that is new to the
// clock, and a system call.
        function keep_vectors
        test    %edx, %edx
        jnz     2f
        vmovdqu (%rdi), %ymm0
        vmovdqu 32(%rdi), %ymm15
        call    1f
        vmovdqu %ymm0, (%rsi)
        vmovdqu %ymm15, 32(%rsi)
        ret
1:      mov     $39, %eax
        syscall
        ret
2:      vmovdqu64 (%rdi), %zmm0
        vmovdqu64 (%rdi), %zmm16
        kxnorw  %k1, %k1, %k1
        call    1b
        vpaddd  zeros(%rip), %zmm16, %zmm1{%k1}{z}
        vpandd  %zmm0, %zmm1, %zmm1
        vmovdqu64 %zmm1, (%rsi)
        ret

// To be copied, since it finds its data relative to itself. It returns 3 + 5 + 7 + 11 + 11.
        function movable
        push    %rbp
        mov     1f(%rip), %esi
        mov     1f + 4(%rip), %edi
        mov     $0, %ebp
        add     1f + 8(%rip), %ebp
        movd    %edi, %xmm6
        vpaddd  1f + 12(%rip), %xmm6, %xmm5
        vpmaxsd 1f + 12(%rip), %xmm5, %xmm7
        movd    %xmm7, %eax
        .byte   0x41, 0x03, 0x05  // add (%rip), %eax, with a REX.B that means nothing
        .long   1f + 12 - . - 4
        add     %esi, %eax
        add     %ebp, %eax
        pop     %rbp
        ret
1:      .long   3, 5, 7, 11, 0, 0, 0
        function movable_end

// It has a page to itself, to be written over.
        .balign 4096
        function patchable
        mov     $1, %eax
        ret
        .balign 4096

        .section .rodata
word:   .quad   5
zeros:  .zero   64

        .section .note.GNU-stack, "", @progbits
