import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.jms.MessageConsumer;

/** A consumer instance, which may open and close many times. */
final class Instance {
  /** What consumes while an instance is open: a plain session, or a container. */
  interface Receiver {
    void open(Instance instance, List<Command> sources) throws Exception;

    /** Waits for the message in service. */
    void close() throws Exception;
  }

  final Run run;
  final Link link;
  final Command settings;

  /** The destinations that it reads, each with its selector. */
  private final List<Command> sources = new CopyOnWriteArrayList<>();

  private final Set<MessageConsumer> consumers = ConcurrentHashMap.newKeySet();
  private final List<Receiver> receivers = new ArrayList<>();
  private CompletableFuture<Void> lastChange = CompletableFuture.completedFuture(null);

  Instance(Run run, Link link, Command settings) {
    this.run = run;
    this.link = link;
    this.settings = settings;
  }

  void addSource(Command source) {
    sources.add(source);
  }

  /** One that is still closing does not hold up the others. */
  void open() {
    lastChange =
        lastChange.thenRunAsync(
            run.events.guarded("a subscription", this::openNow),
            lastChange.isDone() ? run.opener : run.threads);
  }

  void close() {
    lastChange =
        lastChange.thenRunAsync(run.events.guarded("a request", this::closeNow), run.threads);
  }

  Worker newWorker() {
    return new Worker(run, settings.flag("instant"));
  }

  void subscribed(int subscription, MessageConsumer consumer) {
    consumers.add(consumer);
    run.events.emit("subscribed", subscription);
  }

  void unsubscribed(int subscription, MessageConsumer consumer) {
    consumers.remove(consumer);
    run.events.emit("unsubscribed", subscription, Events.now());
  }

  void reportBuffers() {
    run.events.emit("buffered", settings.text("instance"), run.provider.buffered(consumers));
  }

  /** A receive names one destination, so only a listener can share a session among several. */
  private void openNow() throws Exception {
    boolean hasListener = !settings.has("receive-timeout");
    for (var some : hasListener ? List.of(sources) : sources.stream().map(List::of).toList()) {
      Receiver receiver = settings.has("concurrency") ? newContainer() : new PlainSession();
      receivers.add(receiver);
      receiver.open(this, some);
    }
    run.events.emit("opened");
  }

  private void closeNow() throws Exception {
    try {
      for (Receiver receiver : receivers) {
        receiver.close();
      }
    } finally {
      receivers.clear();
      run.events.emit("closed");
    }
  }

  /** Its class is there only if Spring is. */
  private static Receiver newContainer() throws ReflectiveOperationException {
    Class<? extends Receiver> type = Class.forName("Container").asSubclass(Receiver.class);
    return type.getDeclaredConstructor().newInstance();
  }
}
