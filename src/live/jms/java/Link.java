import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.Topic;

/** A connection that is made anew once lost, with one thread that carries out its commands. */
final class Link {
  private interface Handler {
    void handle(Message message) throws JMSException;
  }

  private final Run run;
  private final Command settings;
  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  /** Artemis asks the broker about a destination each time that one is made. */
  private final Map<String, Destination> destinations = new ConcurrentHashMap<>();
  /** The sessions that take replies, or what is left after the run. */
  private final Map<String, Session> inboxes = new HashMap<>();

  private ConnectionFactory factory;
  /** Artemis has the tries on one factory take turns, so containers have their own. */
  private ConnectionFactory containerFactory;

  private volatile Connection connection;
  private volatile Loss loss;
  /** The sessions that listeners borrow for their sends. */
  private volatile Deque<Sender> spareSenders;

  private Sender sender;

  Link(Run run, Command settings) {
    this.run = run;
    this.settings = settings;
    thread.execute(run.events.guarded("the connection", this::setUp));
  }

  /** The one that the {@code kind} and {@code name} of a command describe. */
  static Destination destination(Session session, Command command) throws JMSException {
    String name = command.text("name");
    return command.text("kind").equals("topic")
        ? session.createTopic(name)
        : session.createQueue(name);
  }

  /** The subscription that a command describes. */
  static MessageConsumer subscribe(Session session, Command command) throws JMSException {
    Destination destination = destination(session, command);
    String selector = command.text("selector");
    return command.has("durable")
        ? session.createDurableSubscriber(
            (Topic) destination, command.text("durable"), selector, false)
        : session.createConsumer(destination, selector);
  }

  ConnectionFactory containerFactory() {
    return containerFactory;
  }

  Connection connection() {
    return connection;
  }

  /** That of the present connection. */
  Loss loss() {
    return loss;
  }

  /** Whether the scenario has the broker stop. */
  boolean expectsOutage() {
    return settings.has("reconnect");
  }

  Backoff newBackoff() {
    return new Backoff(settings);
  }

  /** Returns the loss of the connection that it then has. */
  Loss awaitConnection() throws InterruptedException, ExecutionException {
    return thread.submit(this::restore).get();
  }

  void submit(Command command) {
    String what = command.verb().equals("open-inbox") ? "a subscription" : "a request";
    thread.execute(run.events.guarded(what, () -> executeOnceConnected(command)));
  }

  /** Sends on the caller's thread, as a {@code JmsTemplate} on a caching factory does. */
  void sendNow(Command command) throws JMSException {
    Deque<Sender> spare = spareSenders;
    Sender borrowed = spare.poll();
    if (borrowed == null) {
      borrowed = Sender.on(run, connection.createSession(false, Session.AUTO_ACKNOWLEDGE));
    }
    try {
      send(borrowed, command);
    } finally {
      spare.push(borrowed);
    }
  }

  /** Sends a message that is no request and no reply. */
  void send(Sender with, Command command) throws JMSException {
    with.send(known(with.session(), command), with.message(command), command);
  }

  /** Breaks the connection. The next is made when it is needed. */
  void sever() throws ReflectiveOperationException {
    if (loss.note()) {
      run.sever(connection);
    }
  }

  void shutDown() {
    thread.shutdownNow();
  }

  private void setUp() throws JMSException, ReflectiveOperationException {
    factory = run.provider.factory(settings.text("url"));
    containerFactory = run.provider.factory(settings.text("url"));
    connect();
    // Creating a producer's destinations now keeps those round trips out of the run.
    for (String key : settings.fields().keySet()) {
      String[] kindAndName = key.split(":", 2);
      if (kindAndName.length == 2) {
        session().createProducer(target(kindAndName[0], kindAndName[1])).close();
      }
    }
    run.events.emit("connected", connection.getMetaData().getProviderVersion());
  }

  private void connect() throws JMSException {
    Connection made = run.connect(factory);
    if (settings.has("client-id")) {
      made.setClientID(settings.text("client-id"));
    }
    Loss itsLoss = new Loss();
    // A refused login is thrown by start and also told to the listener, in either order.
    CompletableFuture<Void> started = new CompletableFuture<>();
    made.setExceptionListener(error -> started.thenRun(() -> onException(made, itsLoss, error)));
    made.start();
    started.complete(null);
    sender = null;
    connection = made;
    spareSenders = new ConcurrentLinkedDeque<>();
    loss = itsLoss;
  }

  private void onException(Connection failed, Loss itsLoss, JMSException error) {
    // A send in a transaction is refused here, and the listener learns of it from its commit.
    boolean isRefusal = settings.flag("forwards") && Provider.isFull(error);
    if (isRefusal || !itsLoss.note()) {
      return;
    }
    run.events.emit("lost", Events.now(), Events.describe(error));
    if (expectsOutage()) {
      run.discard(failed);
      thread.execute(run.events.guarded("the connection", this::restore));
    }
  }

  /** The first try is at once. Returns the loss of the connection that it then has. */
  private Loss restore() throws JMSException, InterruptedException {
    Backoff backoff = loss.hasHappened() && expectsOutage() ? newBackoff() : null;
    while (loss.hasHappened()) {
      try {
        connect();
      } catch (JMSException error) {
        if (backoff == null) {
          throw error;
        }
        Thread.sleep(backoff.nextMillis());
      }
    }
    return loss;
  }

  /** A command that an outage cuts short is carried out again. */
  private void executeOnceConnected(Command command) throws Exception {
    while (true) {
      restore();
      try {
        execute(command);
        return;
      } catch (JMSException error) {
        if (!isOutage(error)) {
          throw error;
        }
      }
    }
  }

  private boolean isOutage(JMSException error) {
    return expectsOutage() && !Provider.isFull(error) && loss.explainsError();
  }

  private void execute(Command command) throws JMSException, ReflectiveOperationException {
    switch (command.verb()) {
      case "send" -> produce(command);
      case "commit" -> {
        session().commit();
        run.events.emit("committed", command.text("connection"), Events.now());
      }
      case "open-inbox" -> openInbox(command);
      case "unschedule" -> unschedule(command);
      case "close-inbox" -> closeInbox(command.text("inbox"));
      case "ping" -> {
        long began = Events.now();
        run.provider.ping(session());
        run.events.emit("pong", Events.now() - began);
      }
      case "unsubscribe" -> session().unsubscribe(command.text("durable"));
      case "delete" -> delete(command);
      case "browse" -> browse(command);
      case "sync" -> {
        run.provider.flush(session());
        run.events.emit("synced");
      }
      default -> throw new IllegalArgumentException(command.verb());
    }
  }

  /** Made when first needed, as most consumers' connections send nothing. */
  private Session session() throws JMSException {
    if (sender == null) {
      boolean isTransacted = settings.flag("transacted");
      sender = Sender.on(run, connection.createSession(isTransacted, Session.AUTO_ACKNOWLEDGE));
    }
    return sender.session();
  }

  private void produce(Command command) throws JMSException {
    String id = command.text("id");
    session();
    Message message = sender.message(command);
    if (command.has("reply-queue")) {
      message.setJMSReplyTo(target("queue", command.text("reply-queue")));
    } else if (command.has("reply-inbox")) {
      message.setJMSReplyTo(run.temporaryQueues.get(command.text("reply-inbox")));
    }
    try {
      Destination target = target(command);
      if (target != null) {
        sender.send(target, message, command);
      }
    } catch (JMSException refusal) {
      if (isOutage(refusal)) {
        throw refusal;
      }
      // A requester that has given up deletes its temporary queue.
      if (!command.has("inbox") || target(command) != null) {
        run.events.emit("refused", id, Events.describe(refusal));
        return;
      }
    }
    run.events.emit("sent", id, Events.now());
  }

  /** Null for a temporary queue that has been deleted. */
  private Destination target(Command command) throws JMSException {
    if (command.has("inbox")) {
      return run.temporaryQueues.get(command.text("inbox"));
    }
    return known(session(), command);
  }

  private Destination target(String kind, String name) throws JMSException {
    return target(new Command("", Map.of("kind", kind, "name", name)));
  }

  private Destination known(Session maker, Command command) throws JMSException {
    if (!destinations.containsKey(command.text("name"))) {
      destinations.put(command.text("name"), destination(maker, command));
    }
    return destinations.get(command.text("name"));
  }

  /** Without a name it reads a new temporary queue. */
  private void openInbox(Command command) throws JMSException {
    String inbox = command.text("inbox");
    Session reader = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    inboxes.put(inbox, reader);
    MessageConsumer consumer;
    if (command.has("name")) {
      consumer = subscribe(reader, command);
    } else {
      run.temporaryQueues.put(inbox, reader.createTemporaryQueue());
      consumer = reader.createConsumer(run.temporaryQueues.get(inbox));
    }
    listen(consumer, message -> received(inbox, message));
  }

  private void listen(MessageConsumer consumer, Handler handler) throws JMSException {
    consumer.setMessageListener(
        message -> run.events.guarded("a message", () -> handler.handle(message)).run());
  }

  private void received(String inbox, Message message) throws JMSException {
    run.events.emit("received", inbox, message.getStringProperty(Run.ID), Events.now());
  }

  private void closeInbox(String inbox) throws JMSException {
    TemporaryQueue temporary = run.temporaryQueues.remove(inbox);
    Session reader = inboxes.remove(inbox);
    if (reader != null) {
      reader.close();
    }
    if (temporary != null) {
      temporary.delete();
    }
  }

  /** Has Classic's scheduler list what it holds, and removes those messages that are the run's. */
  private void unschedule(Command command) throws JMSException {
    String inbox = command.text("inbox");
    Session reader = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    inboxes.put(inbox, reader);
    MessageProducer manager =
        reader.createProducer(reader.createTopic("ActiveMQ.Scheduler.Management"));
    Message listing = reader.createMessage();
    listing.setStringProperty("AMQ_SCHEDULER_ACTION", "BROWSE");
    listing.setJMSReplyTo(reader.createTemporaryQueue());
    MessageConsumer jobs = reader.createConsumer(listing.getJMSReplyTo());
    manager.send(listing);
    listen(
        jobs,
        job -> {
          if (String.valueOf(job.getStringProperty(Run.ID)).startsWith(command.text("prefix"))) {
            Message removal = reader.createMessage();
            removal.setStringProperty("AMQ_SCHEDULER_ACTION", "REMOVE");
            removal.setStringProperty("scheduledJobId", job.getStringProperty("scheduledJobId"));
            manager.send(removal);
            received(inbox, job);
          }
        });
  }

  private void browse(Command command) throws JMSException, ReflectiveOperationException {
    Queue queue = (Queue) target(command);
    QueueBrowser browser = session().createBrowser(queue);
    boolean isEmpty = !browser.getEnumeration().hasMoreElements();
    browser.close();
    if (isEmpty && command.flag("then-delete")) {
      run.provider.delete(connection, session(), queue);
    }
    run.events.emit("browsed", isEmpty);
  }

  /** A login may lack the right, and then the empty destination stays. */
  private void delete(Command command) {
    try {
      run.provider.delete(connection, session(), target(command));
      run.events.emit("deleted", command.text("destination"), true);
    } catch (JMSException | ReflectiveOperationException refusal) {
      run.events.emit("deleted", command.text("destination"), false);
    }
  }
}
