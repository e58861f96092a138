import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.DeliveryMode;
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

/** A connection, with one thread that carries out its commands in order. */
final class Link {
  private interface Handler {
    void handle(Message message) throws JMSException;
  }

  private final Run run;
  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  /** Artemis asks the broker about a destination each time that one is made. */
  private final Map<String, Destination> destinations = new HashMap<>();
  /** The sessions that take replies, or what is left after the run. */
  private final Map<String, Session> inboxes = new HashMap<>();

  private ConnectionFactory factory;
  private Connection connection;
  private Session session;
  private MessageProducer producer;
  private boolean isTransacted;

  Link(Run run, Command settings) {
    this.run = run;
    thread.execute(run.events.guarded("the connection", () -> connect(settings)));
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

  ConnectionFactory factory() {
    return factory;
  }

  Connection connection() {
    return connection;
  }

  void submit(Command command) {
    String what = command.verb().equals("open-inbox") ? "a subscription" : "a request";
    thread.execute(run.events.guarded(what, () -> execute(command)));
  }

  void shutDown() {
    thread.shutdownNow();
  }

  private void connect(Command settings) throws JMSException, ReflectiveOperationException {
    factory = run.provider.factory(settings.text("url"));
    connection = run.connect(factory);
    if (settings.has("client-id")) {
      connection.setClientID(settings.text("client-id"));
    }
    connection.start();
    connection.setExceptionListener(error -> run.events.emit("lost", Events.describe(error)));
    isTransacted = settings.flag("transacted");
    // Creating a producer's destinations now keeps those round trips out of the run.
    for (String key : settings.fields().keySet()) {
      String[] kindAndName = key.split(":", 2);
      if (kindAndName.length == 2) {
        session().createProducer(target(kindAndName[0], kindAndName[1])).close();
      }
    }
    run.events.emit("connected", connection.getMetaData().getProviderVersion());
  }

  private void execute(Command command) throws JMSException, ReflectiveOperationException {
    switch (command.verb()) {
      case "send" -> send(command);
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
    if (session == null) {
      session = connection.createSession(isTransacted, Session.AUTO_ACKNOWLEDGE);
      producer = session.createProducer(null);
    }
    return session;
  }

  private void send(Command command) throws JMSException {
    String id = command.text("id");
    BytesMessage message = session().createBytesMessage();
    message.writeBytes(new byte[command.integer("size")]);
    message.setStringProperty(Run.ID, id);
    for (Map.Entry<String, String> field : command.fields().entrySet()) {
      setProperty(message, field.getKey(), field.getValue());
    }
    if (command.has("reply-queue")) {
      message.setJMSReplyTo(target("queue", command.text("reply-queue")));
    } else if (command.has("reply-inbox")) {
      message.setJMSReplyTo(run.temporaryQueues.get(command.text("reply-inbox")));
    }
    if (command.has("delay")) {
      run.provider.delay(message, command.number("delay"));
    }
    int mode = command.flag("persistent") ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
    try {
      Destination target = target(command);
      if (target != null) {
        producer.send(target, message, mode, command.integer("priority"), command.number("ttl"));
      }
    } catch (JMSException refusal) {
      // A requester that has given up deletes its temporary queue.
      if (!command.has("inbox") || target(command) != null) {
        run.events.emit("refused", id, Events.describe(refusal));
        return;
      }
    }
    run.events.emit("sent", id, Events.now());
  }

  /** A property's key is its type, a colon and its name. Other fields are passed over. */
  private static void setProperty(Message message, String key, String value) throws JMSException {
    int colon = key.indexOf(':');
    String name = key.substring(colon + 1);
    switch (key.substring(0, colon + 1)) {
      case "string:" -> message.setStringProperty(name, value);
      case "long:" -> message.setLongProperty(name, Long.parseLong(value));
      case "double:" -> message.setDoubleProperty(name, Double.parseDouble(value));
      case "boolean:" -> message.setBooleanProperty(name, Boolean.parseBoolean(value));
      default -> {
        if (key.equals("type")) {
          message.setJMSType(value);
        } else if (key.equals("correlation-id")) {
          message.setJMSCorrelationID(value);
        }
      }
    }
  }

  /** Null for a temporary queue that has been deleted. */
  private Destination target(Command command) throws JMSException {
    if (command.has("inbox")) {
      return run.temporaryQueues.get(command.text("inbox"));
    }
    if (!destinations.containsKey(command.text("name"))) {
      destinations.put(command.text("name"), destination(session(), command));
    }
    return destinations.get(command.text("name"));
  }

  private Destination target(String kind, String name) throws JMSException {
    return target(new Command("", Map.of("kind", kind, "name", name)));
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
