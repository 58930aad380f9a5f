import java.util.ArrayList;
import java.util.List;

/** Keeps 30,000 books, and drops as many drafts. */
public class Library {
  record Book(long number, byte[] cover) {}

  static final List<Book> shelf = new ArrayList<>();
  static volatile Object draft;

  static void buy(int number) {
    shelf.add(new Book(number, new byte[200]));
  }

  static void write() {
    draft = new char[50];
  }

  public static void main(String[] arguments) {
    for (int number = 0; number < 30000; number++) {
      buy(number);
      write();
      if (number % 10000 == 0) System.gc();
    }
  }
}
