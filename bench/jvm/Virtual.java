// Three million allocations after a yield: on a platform thread, or with -Dvirtual=true on a virtual one.
public class Virtual {
    static volatile Object sink;

    static void work() {
        Thread.yield();
        for (int i = 0; i < 3_000_000; i++) sink = new long[2];
    }

    public static void main(String[] arguments) throws Exception {
        Thread.Builder builder = Boolean.getBoolean("virtual") ? Thread.ofVirtual() : Thread.ofPlatform();
        builder.start(Virtual::work).join();
    }
}
