// A pre-forking server. The worker inherits the parent's blocks, frees one of
// them and adds its own; the parent must see none of that.
// build:
// expect: peak-in load_rows 300000
// expect: peak-in load_rows 225000
// expect: peak-in worker_scratch 700000
// expect: peak-in parent_summary 50000
// expect: exit 0
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void* volatile rows[3], * volatile extra;

__attribute__((noinline)) void load_rows(int slot, size_t size) { rows[slot] = malloc(size); }
__attribute__((noinline)) void worker_scratch(void) { extra = malloc(700000); }
__attribute__((noinline)) void parent_summary(void) { extra = malloc(50000); }

int main(void) {
  load_rows(0, 100000);
  load_rows(1, 200000);
  pid_t worker = fork();
  if (worker == 0) {
    free(rows[0]);
    load_rows(2, 25000);
    worker_scratch();
    free(extra);
    return 0;
  }
  int status;
  if (waitpid(worker, &status, 0) != worker || status != 0) return 1;
  parent_summary();
  free(extra);
  return 0;
}
