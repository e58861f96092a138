import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;

/** A consumer instance, which may open, close and crash many times. */
final class Instance {
  /** What consumes while an instance is open: a plain session, or a container. */
  interface Receiver {
    void open(Instance instance, List<Command> sources) throws Exception;

    /** Waits for the message in service. */
    void close() throws Exception;

    /** Breaks the connections that it has opened for itself. */
    default void sever() throws ReflectiveOperationException {}
  }

  final Run run;
  final Link link;
  final Command settings;

  /** The destinations that it reads, each with its selector. */
  private final List<Command> sources = new CopyOnWriteArrayList<>();
  /** The connections on which it sends outside its transactions. */
  private final List<Link> outlets = new CopyOnWriteArrayList<>();

  private final Set<MessageConsumer> consumers = ConcurrentHashMap.newKeySet();
  /** Held weakly, as a container without a cache makes one for each receive. */
  private final Set<Worker> workers = Collections.newSetFromMap(new WeakHashMap<>());
  /** Each opening has a list of its own. */
  private volatile List<Receiver> receivers = List.of();

  private CompletableFuture<Void> lastChange = CompletableFuture.completedFuture(null);

  Instance(Run run, Link link, Command settings) {
    this.run = run;
    this.link = link;
    this.settings = settings;
  }

  void addSource(Command source) {
    sources.add(source);
  }

  void addOutlet(Link outlet) {
    outlets.add(outlet);
  }

  /** One that is still closing does not hold up the others. */
  synchronized void open() {
    Events.Step open =
        () -> {
          openNow();
          run.events.emit("opened");
        };
    lastChange =
        lastChange.thenRunAsync(
            run.events.guarded("a subscription", open),
            lastChange.isDone() ? run.opener : run.threads);
  }

  /** It waits for the instances that are opening, so that a deployment has one away at a time. */
  synchronized void close() {
    Events.Step close =
        () -> {
          try {
            closeNow();
          } finally {
            run.events.emit("closed", settings.text("instance"));
          }
        };
    CompletableFuture<Void> opened = CompletableFuture.runAsync(() -> {}, run.opener);
    lastChange =
        lastChange.runAfterBothAsync(opened, run.events.guarded("a request", close), run.threads);
  }

  /** It does not wait for a close that is under way. */
  synchronized void crash() {
    Runnable crash = run.events.guarded("a crash", this::crashNow);
    lastChange =
        CompletableFuture.allOf(lastChange, CompletableFuture.runAsync(crash, run.threads));
  }

  Worker newWorker() {
    Worker worker = new Worker(this);
    synchronized (workers) {
      workers.add(worker);
    }
    return worker;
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

  private void openNow() throws Exception {
    for (Link outlet : outlets) {
      outlet.awaitConnection();
    }
    Loss loss = link.awaitConnection();
    List<Receiver> opening = new CopyOnWriteArrayList<>();
    receivers = opening;
    try {
      addReceivers(opening);
    } catch (JMSException error) {
      if (!loss.explainsError()) {
        throw error;
      }
    }
    // A container recovers by itself.
    if (link.expectsOutage() && !settings.has("concurrency")) {
      loss.then(() -> reopen(opening));
    }
  }

  /** A receive names one destination, so only a listener can share a session among several. */
  private void addReceivers(List<Receiver> opening) throws Exception {
    boolean hasListener = !settings.has("receive-timeout");
    for (var some : hasListener ? List.of(sources) : sources.stream().map(List::of).toList()) {
      Receiver receiver = settings.has("concurrency") ? newContainer() : new PlainSession();
      opening.add(receiver);
      receiver.open(this, some);
    }
  }

  /** Replaces the receivers that have lost their connection, unless it has closed since. */
  private synchronized void reopen(List<Receiver> lost) {
    Events.Step reopen =
        () -> {
          if (receivers == lost) {
            closeNow();
            openNow();
          }
        };
    lastChange = lastChange.thenRunAsync(run.events.guarded("a subscription", reopen), run.threads);
  }

  private void closeNow() throws Exception {
    try {
      for (Receiver receiver : receivers) {
        receiver.close();
      }
    } finally {
      receivers = List.of();
    }
  }

  /** The connections break first, so that the broker hears of no rollback and no close. */
  private void crashNow() throws Exception {
    List<Receiver> crashed = receivers;
    receivers = List.of();
    link.sever();
    for (Receiver receiver : crashed) {
      receiver.sever();
    }
    for (Link outlet : outlets) {
      outlet.sever();
    }
    synchronized (workers) {
      workers.forEach(Worker::cutOff);
    }
    run.events.emit("crashed", settings.text("instance"), Events.now());
    for (Receiver receiver : crashed) {
      run.threads.execute(run.events.guarded("a crash", receiver::close));
    }
  }

  /** Its class is there only if Spring is. */
  private static Receiver newContainer() throws ReflectiveOperationException {
    Class<? extends Receiver> type = Class.forName("Container").asSubclass(Receiver.class);
    return type.getDeclaredConstructor().newInstance();
  }
}
