// Usage: watchful [subreaper]. Grows its heap on several threads, with realloc too, and fails if it
// notices a scan: a child, a signal, a pipe that stays open, or a block that changed. It loses
// nothing.
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kThreads = 3, kBlocks = 20000 };
static char** lists[kThreads];

static void on_child(int signal) { _exit(signal); }

static void* grow(void* list) {
  char*** const blocks = (char***)list;
  for (size_t count = 0; count < kBlocks; ++count) {
    *blocks = (char**)realloc((void*)*blocks, (count + 1) * sizeof **blocks);
    // A program may use all of a block's usable bytes, and realloc keeps them.
    char* block = malloc(17);
    const size_t usable = malloc_usable_size(block);
    memset(block, 7, usable);
    block = realloc(block, 200);
    if (block[usable - 1] != 7) _exit(2);
    (*blocks)[count] = block;
    errno = EDOM;
    free(malloc(30));
    if (errno != EDOM) _exit(3);
  }
  return NULL;
}

int main(int count, char** words) {
  if (count > 1 && strcmp(words[1], "subreaper") == 0) prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, on_child);
  int ends[2];
  if (pipe(ends) != 0) return 4;
  pthread_t threads[kThreads];
  for (int index = 0; index < kThreads; ++index)
    pthread_create(&threads[index], NULL, grow, (void*)&lists[index]);
  for (int index = 0; index < kThreads; ++index) pthread_join(threads[index], NULL);
  close(ends[1]);
  char byte = 0;
  if (read(ends[0], &byte, 1) != 0) return 5;
  if (wait(NULL) != -1 || errno != ECHILD) return 6;
  // The peak is then the only scan that sees this list.
  for (int index = 0; index < kBlocks; ++index) free(lists[0][index]);
  free((void*)lists[0]);
  lists[0] = NULL;
}
