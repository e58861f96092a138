import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.JMSException;
import javax.jms.TemporaryQueue;

/** The connections and consumers of one design's run, and what they share. */
final class Run {
  /** The property that tells the run's messages apart. */
  static final String ID = "brokersim_id";

  private static final long MOST_CLOSING_SECONDS = 2;

  final Provider provider;
  final Events events;
  final ExecutorService threads = Executors.newCachedThreadPool();
  /** Opens consumers in the order asked for, which decides who is served first. */
  final ExecutorService opener = Executors.newSingleThreadExecutor();

  final CompletableFuture<Void> started = new CompletableFuture<>();
  /** The workers that have a message in service. */
  final Map<Long, Worker> serving = new ConcurrentHashMap<>();
  /** By the inbox that each is for. */
  final Map<String, TemporaryQueue> temporaryQueues = new ConcurrentHashMap<>();

  private final String user;
  private final String password;
  private final List<Link> links = new CopyOnWriteArrayList<>();
  private final List<Instance> instances = new ArrayList<>();
  private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
  private volatile boolean isStopped;

  Run(Provider provider, Events events, Command login) {
    this.provider = provider;
    this.events = events;
    user = login.text("user");
    password = login.text("password");
  }

  void execute(Command command) {
    switch (command.verb()) {
      case "connect" -> links.add(new Link(this, command));
      case "instance" -> instances.add(new Instance(this, link(command), command));
      case "source" -> instance(command).addSource(command);
      case "outlet" -> instance(command).addOutlet(link(command));
      case "crash" -> instance(command).crash();
      case "open" -> instance(command).open();
      case "close" -> instance(command).close();
      case "start" -> started.complete(null);
      case "serve", "forward", "return" -> {
        Worker worker = serving.get(command.number("worker"));
        if (worker != null) {
          worker.instruct(command);
        }
      }
      case "stop" -> events.guarded("the end of the run", this::stop).run();
      case "end" -> threads.execute(events.guarded("a goodbye", this::end));
      default -> link(command).submit(command);
    }
  }

  /** From then on, consumers acknowledge whatever they get at once. */
  boolean isStopped() {
    return isStopped;
  }

  Connection connect(ConnectionFactory factory) throws JMSException {
    Connection connection =
        user == null && password == null
            ? factory.createConnection()
            : factory.createConnection(user, password);
    connections.add(connection);
    return connection;
  }

  void disconnect(Connection connection) throws JMSException {
    connections.remove(connection);
    connection.close();
  }

  /** Breaks a connection as the death of its process would. */
  void sever(Connection connection) throws ReflectiveOperationException {
    provider.sever(connection);
    discard(connection);
  }

  /** Frees the threads of a connection that has failed. Its close may wait, and may throw. */
  void discard(Connection connection) {
    threads.submit(
        () -> {
          disconnect(connection);
          return null;
        });
  }

  Link link(Command command) {
    return links.get(command.integer("connection"));
  }

  private Instance instance(Command command) {
    return instances.get(command.integer("instance"));
  }

  private void stop() {
    instances.forEach(Instance::reportBuffers);
    isStopped = true;
    started.complete(null);
    serving.values().forEach(Worker::wake);
  }

  private void end() throws InterruptedException {
    links.forEach(Link::shutDown);
    opener.shutdownNow();
    ExecutorService closers = Executors.newFixedThreadPool(8);
    for (Connection connection : connections) {
      closers.submit(
          () -> {
            disconnect(connection);
            return null;
          });
    }
    closers.shutdown();
    closers.awaitTermination(MOST_CLOSING_SECONDS, TimeUnit.SECONDS);
    events.close();
    threads.shutdownNow();
  }
}
