import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.jms.TransactionRolledBackException;

/** One JMS session, with a listener or, if it has a {@code receive-timeout}, a receive loop. */
final class PlainSession implements Instance.Receiver {
  private final Map<Integer, MessageConsumer> consumers = new HashMap<>();
  /** Held while the loop works. It is fair, so that a close gets its turn. */
  private final Lock serving = new ReentrantLock(true);

  private Instance instance;
  private Worker worker;
  private Loss loss;
  private Ack ack;
  private int mode;
  private Session session;
  private volatile boolean isClosing;
  /** How many messages the open batch has, and the last of them. */
  private int unsettled;

  private Message last;

  @Override
  public void open(Instance instance, List<Command> sources) throws JMSException {
    this.instance = instance;
    worker = instance.newWorker();
    loss = instance.link.loss();
    ack = Ack.of(instance.settings);
    boolean hasListener = !instance.settings.has("receive-timeout");
    mode = ack.mode(hasListener);
    session = instance.link.connection().createSession(ack == Ack.TRANSACTED, mode);
    for (Command source : sources) {
      int subscription = source.integer("subscription");
      consumers.put(subscription, Link.subscribe(session, source));
      instance.subscribed(subscription, consumers.get(subscription));
    }
    for (var entry : consumers.entrySet()) {
      if (hasListener) {
        entry.getValue().setMessageListener(message -> onMessage(entry.getKey(), message));
      } else {
        Events.Step loop = () -> receive(entry.getKey(), entry.getValue());
        instance.run.threads.execute(instance.run.events.guarded("a receive", loop));
      }
    }
  }

  @Override
  public void close() throws JMSException {
    isClosing = true;
    // A client waits for a listener by itself, but knows nothing of the work in a loop.
    serving.lock();
    serving.unlock();
    try {
      if (session != null) {
        session.close();
      }
    } catch (JMSException error) {
      throwUnlessLost(error);
    }
    consumers.forEach(instance::unsubscribed);
  }

  private void onMessage(int subscription, Message message) {
    try {
      if (ack == Ack.ON_RECEIVE) {
        message.acknowledge();
      }
      if (ack != Ack.AFTER) {
        process(subscription, message);
      } else if (!worker.serve(subscription, message, session)) {
        throw new IllegalStateException("the scenario has this delivery fail");
      }
    } catch (JMSException error) {
      instance.run.events.guarded("an acknowledgement", () -> throwUnlessLost(error)).run();
    }
  }

  private void receive(int subscription, MessageConsumer consumer) throws JMSException {
    instance.run.started.join();
    while (!isClosing && !loss.hasHappened()) {
      Message message;
      try {
        message = consumer.receive(instance.settings.number("receive-timeout"));
      } catch (JMSException error) {
        if (!isClosing) {
          throwUnlessLost(error);
        }
        return;
      }
      serving.lock();
      try {
        // A message that the receive acknowledged cannot go back to the broker.
        if (message != null && (!isClosing || ack == Ack.ON_RECEIVE)) {
          process(subscription, message);
        } else if (!isClosing && unsettled > 0) {
          settle();
        }
      } finally {
        serving.unlock();
      }
    }
  }

  private void process(int subscription, Message message) throws JMSException {
    boolean hasSucceeded = worker.serve(subscription, message, session);
    if (ack == Ack.ON_RECEIVE) {
      return;
    }
    last = message;
    if (!hasSucceeded) {
      undo();
    } else if (++unsettled >= instance.settings.integer("batch") || instance.run.isStopped()) {
      settle();
    }
  }

  private void settle() throws JMSException {
    unsettled = 0;
    try {
      if (mode == Session.SESSION_TRANSACTED) {
        session.commit();
      } else {
        last.acknowledge();
      }
      worker.settled();
    } catch (JMSException error) {
      worker.unsettled(error);
      if (Provider.isFull(error)) {
        undo();
      } else if (!(error instanceof TransactionRolledBackException)) {
        throwUnlessLost(error);
      }
    }
  }

  private void undo() throws JMSException {
    unsettled = 0;
    try {
      if (mode == Session.SESSION_TRANSACTED) {
        session.rollback();
      } else {
        session.recover();
      }
    } catch (JMSException error) {
      throwUnlessLost(error);
    }
  }

  /** The loss of a connection is reported by itself. */
  private void throwUnlessLost(JMSException error) throws JMSException {
    if (!loss.explainsError()) {
      throw error;
    }
  }
}
