// deny_write_execute COMMAND...: runs a command that the kernel will not let change its code.
#include <sys/prctl.h>
#include <unistd.h>

enum { kSetMdwe = 65, kRefuseExecGain = 1, kUnsupported = 77 };

int main(int count, char** words) {
  if (count < 2 || prctl(kSetMdwe, kRefuseExecGain, 0, 0, 0) != 0) return kUnsupported;
  execvp(words[1], words + 1);
  return 127;
}
