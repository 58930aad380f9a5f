#pragma once

// Where the fields of a Thread lie behind %gs, for assembly and for generated code.
#define CLOCK_STRIPES 0
#define CLOCK_REPORTED 64
#define CLOCK_SAVED_RCX 72
#define CLOCK_SAVED_SCRATCH 80
#define CLOCK_TARGET 88
#define CLOCK_STACK_LOW 96
#define CLOCK_STACK_HIGH 104
#define CLOCK_EXIT 112
#define CLOCK_SELF 120
#define CLOCK_NEXT 128
#define CLOCK_OWN_STACK 136
#define CLOCK_HOLDS_SIGNALS 144
#define CLOCK_MASK 152
#define CLOCK_IS_ON_SIGNAL_STACK 160
#define CLOCK_MASK_AT_EXIT 168
#define CLOCK_REGISTERS 176

// The registers are in the order of a signal's context.
#define CLOCK_RSP (CLOCK_REGISTERS + 15 * 8)
#define CLOCK_RIP (CLOCK_REGISTERS + 16 * 8)
#define CLOCK_FLAGS (CLOCK_REGISTERS + 17 * 8)

// What CLOCK_EXIT holds when the thread did not come from the code cache.
#define CLOCK_EXIT_TO_RIP 0
#define CLOCK_EXIT_AFTER_SYSTEM_CALL 1
