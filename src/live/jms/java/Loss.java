import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The failure of one connection, which may or may not have happened yet. */
final class Loss {
  /** A call can throw a little before the client tells the connection's exception listener. */
  private static final long NOTICE_SECONDS = 2;

  private final CompletableFuture<Boolean> happened = new CompletableFuture<>();

  /** Returns false if it was already known. */
  boolean note() {
    return happened.complete(true);
  }

  boolean hasHappened() {
    return happened.isDone();
  }

  /** Whether it is why a call on the connection has just thrown. */
  boolean explainsError() {
    return happened.copy().completeOnTimeout(false, NOTICE_SECONDS, TimeUnit.SECONDS).join();
  }

  void then(Runnable action) {
    happened.thenRun(action);
  }
}
