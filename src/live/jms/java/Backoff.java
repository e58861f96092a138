import java.util.Arrays;

/** The waits between one client's tries to reach a broker that has stopped. The last repeats. */
final class Backoff {
  private final long[] waitsMillis;
  private int tries;

  Backoff(Command settings) {
    String[] waits = settings.text("reconnect").split(",");
    waitsMillis = Arrays.stream(waits).mapToLong(Long::parseLong).toArray();
  }

  long nextMillis() {
    return waitsMillis[Math.min(tries++, waitsMillis.length - 1)];
  }
}
