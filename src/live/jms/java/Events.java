import java.io.PrintStream;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.StringJoiner;

/** What one run tells the driver: a line of words with tabs between them for each event. */
final class Events {
  /** A step that may fail. */
  interface Step {
    void run() throws Exception;
  }

  private static final long ORIGIN = System.nanoTime();
  private static final int MOST_CAUSES = 5;

  private final PrintStream out;
  private boolean isClosed;

  Events(PrintStream out) {
    this.out = out;
  }

  /** The clock of all events, in nanoseconds. */
  static long now() {
    return System.nanoTime() - ORIGIN;
  }

  /** The messages of an error and its causes, on one line. */
  static String describe(Throwable error) {
    Set<String> messages = new LinkedHashSet<>();
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++) {
      String message = cause.getMessage() == null ? cause.toString() : cause.getMessage();
      if (messages.stream().noneMatch(known -> known.contains(message))) {
        messages.add(message);
      }
      cause = cause.getCause();
    }
    return String.join(": ", messages).replaceAll("\\s", " ");
  }

  void emit(Object... words) {
    StringJoiner line = new StringJoiner("\t", "", "\n");
    for (Object word : words) {
      line.add(String.valueOf(word));
    }
    synchronized (this) {
      if (!isClosed) {
        out.print(line);
        out.flush();
      }
    }
  }

  /** Ends the run. {@code what} completes "the broker refused". */
  void fail(String what, Throwable error) {
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++) {
      if (cause instanceof NoClassDefFoundError) {
        emit("no-class", cause.getMessage());
        return;
      }
      cause = cause.getCause();
    }
    emit("error", what, describe(error));
  }

  /** A task that reports its failure. */
  Runnable guarded(String what, Step step) {
    return () -> {
      try {
        step.run();
      } catch (Exception | LinkageError error) {
        fail(what, error);
      }
    };
  }

  /** Keeps what is left of this run's threads from speaking in the next run. */
  synchronized void close() {
    emit("left");
    isClosed = true;
  }
}
