// Sleeps on a small heap, takes 50 MiB for an instant, and sleeps again.
#include <stdlib.h>
#include <unistd.h>

void* volatile kept;
void* volatile brief;

int main(void) {
  kept = malloc(1 << 20);
  usleep(200000);
  brief = malloc(50 << 20);
  free(brief);
  usleep(200000);
}
