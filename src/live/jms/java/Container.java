import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;

/** Spring's listener container on a plain connection factory, reporting what its invokers do. */
final class Container extends DefaultMessageListenerContainer implements Instance.Receiver {
  /** One consumer of one invoker. */
  private record Invoker(Worker worker, int subscription) {}

  /** Answers a call in place of the object that it was meant for. */
  private interface Interceptor {
    Object intercept(Method method, Object[] arguments) throws Throwable;
  }

  private static final long MOST_SUBSCRIBING_SECONDS = 5;

  private final ThreadLocal<Invoker> current = new ThreadLocal<>();
  /** On a topic each invoker has a subscription of its own. These are the ones in use. */
  private final BitSet slots = new BitSet();

  private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
  private volatile boolean isSevered;

  private final Object reporting = new Object();
  private Instance instance;
  private Command source;
  private int reportedInvokers;
  /** Counts the first invokers that have yet to subscribe. */
  private CountDownLatch unsubscribed;

  @Override
  public void open(Instance instance, List<Command> sources) throws InterruptedException {
    this.instance = instance;
    source = sources.get(0);
    setConnectionFactory(proxy(ConnectionFactory.class, (method, arguments) -> connect()));
    setDestinationName(source.text("name"));
    setPubSubDomain(source.text("kind").equals("topic"));
    setMessageSelector(source.text("selector"));
    if (source.has("durable")) {
      setDurableSubscriptionName(source.text("durable"));
    }
    Command settings = instance.settings;
    setConcurrency(settings.text("concurrency"));
    setCacheLevelName(settings.text("cache"));
    setReceiveTimeout(settings.number("receive-timeout"));
    if (settings.has("max-messages-per-task")) {
      setMaxMessagesPerTask(settings.integer("max-messages-per-task"));
    }
    limitIdleReceives(settings.integer("idle-receives-per-task"));
    setSessionTransacted(Ack.of(settings) == Ack.TRANSACTED);
    setSessionAcknowledgeMode(Ack.of(settings).mode(false));
    setTaskExecutor(task -> instance.run.threads.execute(() -> runInvoker(task)));
    // Otherwise a shutdown interrupts a slow invoker, which breaks Classic's connection.
    setAcceptMessagesWhileStopping(true);
    if (instance.link.expectsOutage()) {
      setBackOff(() -> instance.link.newBackoff()::nextMillis);
    }
    setErrorHandler(error -> {});
    setMessageListener((SessionAwareMessageListener<Message>) this::onMessage);
    unsubscribed = new CountDownLatch(getConcurrentConsumers());
    afterPropertiesSet();
    start();
    // Invokers subscribe on threads of their own, and the next instance is to come after them.
    unsubscribed.await(MOST_SUBSCRIBING_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public void close() {
    shutdown();
  }

  @Override
  public void sever() throws ReflectiveOperationException {
    isSevered = true;
    for (Connection connection : connections) {
      instance.run.sever(connection);
    }
  }

  @Override
  protected MessageConsumer createConsumer(Session session, Destination destination)
      throws JMSException {
    MessageConsumer consumer = super.createConsumer(session, destination);
    int slot = takeSlot();
    int subscription = source.integer("subscription") + slot % source.integer("subscriptions");
    Invoker invoker = new Invoker(instance.newWorker(), subscription);
    instance.subscribed(subscription, consumer);
    unsubscribed.countDown();
    return proxy(
        MessageConsumer.class,
        (method, arguments) -> {
          current.set(invoker);
          // A container counts its idle receives, so none may come before the clock starts.
          if (method.getName().startsWith("receive")) {
            instance.run.started.join();
          }
          Object result = method.invoke(consumer, arguments);
          if (method.getName().equals("close")) {
            instance.unsubscribed(subscription, consumer);
            freeSlot(slot);
          }
          return result;
        });
  }

  @Override
  protected void doExecuteListener(Session session, Message message) throws JMSException {
    try {
      super.doExecuteListener(session, message);
    } catch (JMSException error) {
      current.get().worker().unsettled(error);
      throw error;
    }
    current.get().worker().settled();
  }

  @Override
  protected void handleListenerSetupFailure(Throwable error, boolean isHandled) {
    boolean isExpected = isSevered || instance.link.expectsOutage() || Provider.isFull(error);
    if (isActive() && !isExpected) {
      instance.run.events.fail("a container's subscription", error);
    }
  }

  /** By reflection, for an older Spring. That has no limit, which is what -1 asks for. */
  private void limitIdleReceives(int most) {
    try {
      getClass().getMethod("setIdleReceivesPerTaskLimit", int.class).invoke(this, most);
    } catch (ReflectiveOperationException missing) {
      if (most > 0) {
        throw new IllegalStateException(
            "this Spring is older than 5.3.5: set idle_receives_per_task = \"unlimited\"");
      }
    }
  }

  /** Invokers come and go only as their tasks begin and end. */
  private void runInvoker(Runnable task) {
    reportInvokers();
    task.run();
    reportInvokers();
  }

  private void reportInvokers() {
    synchronized (reporting) {
      int change = getScheduledConsumerCount() - reportedInvokers;
      reportedInvokers += change;
      if (change != 0) {
        String id = instance.settings.text("instance");
        instance.run.events.emit("invokers", id, change, Events.now());
      }
    }
  }

  private void onMessage(Message message, Session session) throws JMSException {
    if (!current.get().worker().serve(current.get().subscription(), message, session)) {
      throw new IllegalStateException("the scenario has this delivery fail");
    }
  }

  /**
   * A connection that logs in, and that the run can close if Spring does not. A durable
   * subscription belongs to the instance's own, which Spring only borrows.
   */
  private Connection connect() throws JMSException {
    if (isSevered) {
      throw new JMSException("the scenario has this instance crash");
    }
    boolean isBorrowed = source.has("durable");
    Link link = instance.link;
    Connection connection =
        isBorrowed ? link.connection() : instance.run.connect(link.containerFactory());
    if (!isBorrowed) {
      connections.add(connection);
    }
    return proxy(
        Connection.class,
        (method, arguments) -> {
          boolean isClose = method.getName().equals("close");
          if (isBorrowed && (isClose || method.getName().equals("stop"))) {
            return null;
          } else if (isClose) {
            connections.remove(connection);
            instance.run.disconnect(connection);
            return null;
          }
          return method.invoke(connection, arguments);
        });
  }

  private synchronized int takeSlot() {
    int slot = slots.nextClearBit(0);
    slots.set(slot);
    return slot;
  }

  private synchronized void freeSlot(int slot) {
    slots.clear(slot);
  }

  private static <T> T proxy(Class<T> type, Interceptor interceptor) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (self, method, arguments) -> {
              try {
                return method.getDeclaringClass() == Object.class
                    ? method.invoke(interceptor, arguments)
                    : interceptor.intercept(method, arguments);
              } catch (InvocationTargetException wrapper) {
                throw wrapper.getCause();
              }
            }));
  }
}
