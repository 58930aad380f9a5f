/* Tells cairn, the heap profiler, about a program's own pools and arenas, and names moments on
 * its timeline. See docs/allocators.md.
 *
 * There is nothing to link, and this file may be copied into a project. Unless cairn is recording,
 * a call is one load and one branch. Any thread may call, and errno is left alone. With
 * CAIRN_DISABLE defined, and on systems that cairn does not run on, the calls compile to nothing.
 */
#ifndef CAIRN_CAIRN_H
#define CAIRN_CAIRN_H

#include <stddef.h>

#define CAIRN_API_VERSION 1

/* ---- How the calls reach the recorder. Programs use only the functions further down. ----
 *
 * Each executable or library has one hidden pointer, and ELF notes (owner "cairn", type 1) that
 * hold the distance from themselves to it. The recorder sets the pointer before any code runs.
 * Requests are only ever added, and a recorder ignores those that it does not know. */

#define CAIRN_REQUEST_ALLOC 1
#define CAIRN_REQUEST_FREE 2
#define CAIRN_REQUEST_CLEAR 3
#define CAIRN_REQUEST_EXPECT_CHUNK 4
#define CAIRN_REQUEST_MARK 5

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__) && \
    defined(__GNUC__) && !defined(CAIRN_DISABLE)

#ifdef __cplusplus
extern "C" {
#endif
extern void (*cairn_recorder_v1)(unsigned request, const void* subject, __UINTPTR_TYPE__ block,
                                 size_t size) __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

__asm__(
    ".ifndef cairn_recorder_v1\n"
    ".pushsection .bss.cairn_recorder_v1, \"awG\", @nobits, cairn_recorder_v1, comdat\n"
    ".weak cairn_recorder_v1\n"
    ".hidden cairn_recorder_v1\n"
    ".balign 8\n"
    "cairn_recorder_v1: .zero 8\n"
    ".popsection\n"
    ".pushsection .note.cairn, \"a\", @note\n"
    ".balign 4\n"
    ".long 6, 8, 1\n"
    ".asciz \"cairn\"\n"
    ".balign 4\n"
    ".quad cairn_recorder_v1 - .\n"
    ".popsection\n"
    ".endif\n");

#define CAIRN_FUNCTION_ static __inline__ __attribute__((always_inline, unused))
/* The empty statement rules out a tail call, which would take the caller off the stack. */
#define CAIRN_SEND_(request, subject, block, size)                      \
  do {                                                                  \
    if (__builtin_expect(!!cairn_recorder_v1, 0)) {                     \
      cairn_recorder_v1(request, subject, CAIRN_ADDRESS_(block), size); \
      __asm__ __volatile__("");                                         \
    }                                                                   \
  } while (0)
#ifdef __cplusplus
#define CAIRN_ADDRESS_(block) reinterpret_cast<__UINTPTR_TYPE__>(block)
#else
#define CAIRN_ADDRESS_(block) (__UINTPTR_TYPE__)(block)
#endif

#else
#define CAIRN_FUNCTION_ static inline
#define CAIRN_SEND_(request, subject, block, size) (void)(subject), (void)(block), (void)(size)
#endif

/* ---- The interface. A pool is any address that tells it from other pools; it is not read. ---- */

/* The pool has handed out `size` bytes at `block`. A null block is ignored. If the pool already
 * has a block there, this one replaces it. */
CAIRN_FUNCTION_ void cairn_pool_alloc(const void* pool, const void* block, size_t size) {
  CAIRN_SEND_(CAIRN_REQUEST_ALLOC, pool, block, size);
}

/* The pool is about to take the block back. One that it does not have is ignored. */
CAIRN_FUNCTION_ void cairn_pool_free(const void* pool, const void* block) {
  CAIRN_SEND_(CAIRN_REQUEST_FREE, pool, block, 0);
}

/* The pool is about to be reset or destroyed, which frees all its blocks. */
CAIRN_FUNCTION_
void cairn_pool_clear(const void* pool) { CAIRN_SEND_(CAIRN_REQUEST_CLEAR, pool, pool, 0); }

/* This thread's next allocation, if it has `size` bytes or more, is a chunk for the pool to hand
 * out. It is not counted, since the blocks in it will be. */
CAIRN_FUNCTION_ void cairn_pool_expect_chunk(const void* pool, size_t size) {
  CAIRN_SEND_(CAIRN_REQUEST_EXPECT_CHUNK, pool, pool, size);
}

/* Puts a name on the timeline, at the present moment. The name is copied. */
CAIRN_FUNCTION_ void cairn_mark(const char* name) {
  CAIRN_SEND_(CAIRN_REQUEST_MARK, name, name, 0);
}

#undef CAIRN_FUNCTION_
#undef CAIRN_SEND_
#undef CAIRN_ADDRESS_

#endif
