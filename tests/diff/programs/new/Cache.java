// ../old after a change with one cost, which is marked. A new lambda renumbers the others and their
// hidden classes, and a method is renamed, which cost nothing.
import java.util.*;
import java.util.function.*;

public class Cache {
  static final Map<Integer, long[]> rows = new HashMap<>();
  static final List<Object> callbacks = new ArrayList<>();
  static final List<byte[]> pages = new ArrayList<>();

  public static void main(String[] arguments) {
    Runnable greet = () -> System.out.flush();
    greet.run();
    IntConsumer addPage = number -> pages.add(new byte[4096]);
    for (int number = 0; number < 2000; number++) addPage.accept(number);
    for (int key = 0; key < 20000; key++) {
      int captured = key;
      callbacks.add((IntSupplier) () -> captured);
      load(key);
    }
  }

  static void load(int key) {
    rows.computeIfAbsent(key, k -> new long[36]); // cause 1
  }
}
