import java.io.File;
import java.util.ArrayList;

// Whenever the file "work" appears, keeps 50,000 new objects and drops as many.
public class Server {
  static class Kept { long value; }
  static class Dropped { long value; }

  static final ArrayList<Object> kept = new ArrayList<>();
  static volatile Object sink;

  static void work() {
    for (int count = 0; count < 50_000; count++) {
      kept.add(new Kept());
      sink = new Dropped();
    }
    sink = null;
  }

  public static void main(String[] arguments) throws Exception {
    System.out.println("ready");
    for (File request = new File("work"); ; Thread.sleep(5)) {
      if (!request.delete()) continue;
      Thread worker = new Thread(Server::work);
      worker.start();
      worker.join();
      System.out.println("done");
    }
  }
}
