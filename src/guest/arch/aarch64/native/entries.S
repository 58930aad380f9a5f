// The entry points that the hooks declare. x16 and x17 are free at any call.

        .macro  begin name
        .text
        .globl  \name
        .hidden \name
        .type   \name, %function
        .balign 16
\name:
        .cfi_startproc
        .endm

        .macro  end name
        .cfi_endproc
        .size   \name, . - \name
        .endm

        .macro  enter_frame
        stp     x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov     x29, sp
        .cfi_def_cfa_register x29
        .endm

        .macro  leave_frame
        mov     sp, x29
        ldp     x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        .endm

// void* cairn_call_new(size_t size, uintptr_t second, uintptr_t third, void* function)
//
// Calls an operator new, in a frame whose personality routine hears of an exception that passes.
        begin   cairn_call_new
        .cfi_personality 0x1b, cairn_personality
        enter_frame
        blr     x3
        leave_frame
        ret
        end     cairn_call_new

// void cairn_jump_to_program(a, b, c, function). A guarded function accepts a jump through x16.
        begin   cairn_jump_to_program
        mov     x16, x3
        br      x16
        end     cairn_jump_to_program

// libc's syscall() jumps here. A call with no hook is made with the stack as it was, which clone and
// sigreturn depend on.
        begin   cairn_system_call_entry
        mov     w8, w0
        cmp     w8, #512
        b.hs    1f
        adrp    x16, cairn_system_call_hooks
        add     x16, x16, :lo12:cairn_system_call_hooks
        ldr     x16, [x16, x8, lsl #3]
        cbz     x16, 1f
        mov     x0, x8
        br      x16
1:      mov     x0, x1
        mov     x1, x2
        mov     x2, x3
        mov     x3, x4
        mov     x4, x5
        mov     x5, x6
        svc     #0
        cmn     x0, #4095
        b.hs    2f
        ret
2:      b       cairn_system_call_failed
        end     cairn_system_call_entry

// For --pages, libc's wrappers jump to these. To an unwinder, each seems to have been called from
// inside its wrapper, which has not touched the stack or the link register yet.
        .irp    name, mmap, munmap, mremap, brk, shmat, shmdt, syscall
        begin   cairn_enter_\name
        .cfi_return_column 32
        .cfi_register 32, x30
        adrp    x16, cairn_wrapper_\name
        ldr     x16, [x16, :lo12:cairn_wrapper_\name]
        stp     x16, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset 32, -16
        .cfi_offset x30, -8
        bl      cairn_hook_\name
        ldp     x16, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_register 32, x30
        .cfi_restore x30
        ret
        end     cairn_enter_\name
        .endr

// A caller that the compiler saw together with a function may count on any register that the function
// leaves alone (GCC's -fipa-ra). `operation` is stp or ldp.
        .macro  general_registers operation
        \operation x0, x1, [sp, #0]
        \operation x2, x3, [sp, #16]
        \operation x4, x5, [sp, #32]
        \operation x6, x7, [sp, #48]
        \operation x8, x9, [sp, #64]
        \operation x10, x11, [sp, #80]
        \operation x12, x13, [sp, #96]
        \operation x14, x15, [sp, #112]
        \operation x16, x17, [sp, #128]
        \operation x18, xzr, [sp, #144]
        .endm

        .macro  call_saving_vectors function
        sub     sp, sp, #512
        mov     x16, sp
        st1     {v0.16b-v3.16b}, [x16], #64
        st1     {v4.16b-v7.16b}, [x16], #64
        st1     {v8.16b-v11.16b}, [x16], #64
        st1     {v12.16b-v15.16b}, [x16], #64
        st1     {v16.16b-v19.16b}, [x16], #64
        st1     {v20.16b-v23.16b}, [x16], #64
        st1     {v24.16b-v27.16b}, [x16], #64
        st1     {v28.16b-v31.16b}, [x16]
        bl      \function
        ld1     {v0.16b-v3.16b}, [sp], #64
        ld1     {v4.16b-v7.16b}, [sp], #64
        ld1     {v8.16b-v11.16b}, [sp], #64
        ld1     {v12.16b-v15.16b}, [sp], #64
        ld1     {v16.16b-v19.16b}, [sp], #64
        ld1     {v20.16b-v23.16b}, [sp], #64
        ld1     {v24.16b-v27.16b}, [sp], #64
        ld1     {v28.16b-v31.16b}, [sp], #64
        .endm

// These make the SavedRegisters of detour.cpp, and pass them on.
        .macro  save_registers
        sub     sp, sp, #160
        general_registers stp
        mov     x0, sp
        .endm

// A Detour's entrance jumps here, with its context in x16.
        begin   cairn_thunk
        enter_frame
        save_registers
        bl      cairn_dispatch
        general_registers ldp
        leave_frame
        ret
        end     cairn_thunk

        begin   cairn_thunk_saving_vectors
        enter_frame
        save_registers
        call_saving_vectors cairn_dispatch
        general_registers ldp
        leave_frame
        ret
        end     cairn_thunk_saving_vectors

// A patched client request calls this in the middle of a function, having pushed x16 and x30. It may
// change only the flags. x3 keeps the answer that the program gets without Valgrind.
        begin   cairn_client_request_thunk
        .cfi_return_column 32
        .cfi_def_cfa_offset 16
        .cfi_register 32, x30
        .cfi_offset x30, -8
        ldr     x16, [x4]
        sub     x16, x16, #0x1000
        sub     x16, x16, #0x301  // The range of ClientRequest::Kind.
        cmp     x16, #10
        b.ls    1f
        ret
1:      stp     x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 32
        .cfi_offset x29, -32
        .cfi_offset 32, -24
        mov     x29, sp
        .cfi_def_cfa_register x29
        save_registers
        call_saving_vectors cairn_serve_client_request
        general_registers ldp
        mov     sp, x29
        ldp     x29, x30, [sp], #16
        .cfi_def_cfa sp, 16
        .cfi_restore x29
        .cfi_register 32, x30
        ret
        end     cairn_client_request_thunk

        .section .note.GNU-stack, "", %progbits
