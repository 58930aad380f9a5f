import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;

/** java Scenarios NAME...: runs the methods of those names, whose allocations are known. */
public final class Scenarios {
    public static final class Marker { long value; }
    static final class Link { Link next; }
    static final class Small { int value; }
    static final class Late {}

    public static volatile Object sink;
    static final List<Object> kept = new ArrayList<>();

    /** The twins are alike, so that each gets the addresses that the other has just lost. */
    public static final class Castor implements Runnable {
        public void run() { for (int i = 0; i < 100; i++) sink = new Marker(); }
    }
    public static final class Pollux implements Runnable {
        public void run() { for (int i = 0; i < 200; i++) sink = new Marker(); }
    }

    static final class Loader extends ClassLoader {
        Runnable make(String name) throws Exception {
            try (InputStream file = Scenarios.class.getResourceAsStream(name + ".class")) {
                byte[] code = file.readAllBytes();
                return (Runnable) defineClass(name, code, 0, code.length).getConstructor().newInstance();
            }
        }
    }

    static void unload() throws Exception {
        for (int round = 0; round < 20; round++) {
            new Loader().make(round % 2 == 0 ? "Scenarios$Castor" : "Scenarios$Pollux").run();
            System.gc();
        }
    }

    /** Holds 20,000 arrays of 1,024 bytes for one collection. */
    static void peak() throws Exception {
        for (int i = 0; i < 20_000; i++) kept.add(new long[126]);
        System.gc();
        Thread.sleep(300);  // What a concurrent collector left is counted while the program runs.
        kept.clear();
        System.gc();
    }

    /** Two million of those, forty million small objects and 2,000 large ones, which die at once. */
    static void garbage() {
        for (int i = 0; i < 2_000_000; i++) {
            sink = new long[126];
            for (int j = 0; j < 20; j++) sink = new Small();
            if (i % 1000 == 0) sink = new int[100_000];
        }
        sink = null;
    }

    /** Has more collections than a timeline has points. The peak is at the hundredth. */
    static void collections() {
        for (int i = 0; i < 230; i++) {
            kept.add(new Link());
            sink = i == 100 ? new long[1 << 17] : null;
            System.gc();
        }
    }

    static void hook() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            for (int i = 0; i < 50; i++) kept.add(new Late());
            for (int i = 0; i < 50; i++) sink = new Late();
            sink = null;
        }));
    }

    static void leak() {
        for (;;) kept.add(new long[126]);
    }

    /** Another thread is nearly always in a critical section of JNI, which holds off collections. */
    static void compressing() throws Exception {
        byte[] noise = new byte[1 << 20];
        new Random(1).nextBytes(noise);
        Thread thread = new Thread(() -> {
            byte[] packed = new byte[2 << 20];
            for (Deflater deflater = new Deflater();; deflater.reset()) {
                deflater.setInput(noise);
                deflater.deflate(packed);
            }
        });
        thread.setDaemon(true);
        thread.start();
        for (int i = 0; i < 1000; i++) kept.add(new Link());
        System.gc();
        Thread.sleep(50);
        kept.subList(10, 1000).clear();
    }

    static void halt() { Runtime.getRuntime().halt(7); }

    static void child() throws Exception {
        new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "-cp",
                           System.getProperty("java.class.path"), "Scenarios", "property")
            .inheritIO().start().waitFor();
    }

    static void property() { System.out.println(System.getProperty("greeting")); }

    static void markAndYield() {
        for (int i = 0; i < 20; i++) {
            sink = new Marker();
            Thread.yield();
        }
    }

    /** 200 threads, virtual if there are such, each allocate 20 markers and yield in between. */
    static void virtual() throws Exception {
        Runnable work = Scenarios::markAndYield;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            if (Runtime.version().feature() >= 21) {
                Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
                threads.add((Thread) start.invoke(null, work));
            } else {
                threads.add(new Thread(work));
                threads.get(i).start();
            }
        }
        for (Thread thread : threads) thread.join();
        sink = null;
    }

    public static void main(String[] names) throws Exception {
        for (String name : names) Scenarios.class.getDeclaredMethod(name).invoke(null);
    }
}
