/** Threads of two names, one of which it gives itself, allocate from the same stack. */
public class NamedThreads {
  static final class Item {}

  static volatile Object kept;

  static void work(int count) {
    for (int index = 0; index < count; index++) kept = new Item();
  }

  public static void main(String[] words) throws InterruptedException {
    for (int index = 0; index < 4; index++) {
      final boolean renames = index == 3;
      Thread thread = new Thread(() -> {
        if (renames) Thread.currentThread().setName("reader");
        work(1000);
      }, "worker");
      thread.start();
      thread.join();
    }
  }
}
