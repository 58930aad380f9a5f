import java.nio.ByteBuffer;
import java.util.Arrays;

// Holds 160 MiB in a direct buffer, or without an argument in the Java heap.
public class Resident {
    static Object kept;

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            kept = ByteBuffer.allocateDirect(160 << 20);
        } else {
            kept = new byte[160 << 20];
            Arrays.fill((byte[]) kept, (byte) 1);
        }
        Thread.sleep(700);
    }
}
