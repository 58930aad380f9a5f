// massif: --time-unit=B --threshold=0 --detailed-freq=2 --ignore-fn=hide
// The parent's profile goes with its exec, so the file is the child's, with its history.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void* hide(void) { return malloc(7000); }

int main(void) {
  void* hidden = hide();
  void* shrunk = realloc(malloc(1000), 100);
  if (fork() == 0) {
    free(hidden);
    shrunk = realloc(shrunk, 900);
    free(malloc(50000));
    free(shrunk);
    return 0;
  }
  free(hide());
  wait(NULL);
  execl("/bin/true", "true", NULL);
  return 1;
}
