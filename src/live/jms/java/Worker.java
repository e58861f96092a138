import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.Session;

/**
 * The application's listener on one session: it takes as long as the driver says, makes the sends
 * that the driver asks for, and returns or fails.
 */
final class Worker {
  private static final AtomicLong LAST_ID = new AtomicLong();
  private static final Command FAIL = new Command("return", Map.of("fails", "true"));

  private final long id = LAST_ID.incrementAndGet();
  private final Run run;
  private final Instance instance;
  /** That of the instance's own connection, with which a crash begins. */
  private final Loss loss;
  /** It never fails and takes no time, so there is nothing to ask the driver. */
  private final boolean isInstant;
  /** What the driver asks for after the work: sends, and then a return. */
  private final BlockingQueue<Command> steps = new LinkedBlockingQueue<>();

  private volatile Thread thread;
  private volatile Command instruction;
  private volatile boolean isCutOff;
  /** How late the last service ended. The next makes up for it, so lateness does not add up. */
  private long late;

  Worker(Instance instance) {
    this.instance = instance;
    run = instance.run;
    loss = instance.link.loss();
    isInstant = instance.settings.flag("instant");
  }

  /** Returns whether the message was processed without failing. */
  boolean serve(int subscription, Message message, Session session) throws JMSException {
    String name = message.getStringProperty(Run.ID);
    run.started.join();
    if (!run.isStopped()) {
      instruction = null;
      thread = Thread.currentThread();
      run.serving.put(id, this);
      try {
        long began = Events.now() - late;
        int deliveries = message.getIntProperty("JMSXDeliveryCount");
        report("began", id, subscription, name, deliveries, began, Events.now());
        if (isInstant || awaitEnd(began)) {
          return finish(session);
        }
      } finally {
        run.serving.remove(id);
      }
    }
    report("drained", subscription, name);
    return !isCutOff;
  }

  /** The session has committed or acknowledged all that this worker served. */
  void settled() {
    report("settled", id, Events.now());
  }

  /** The session has failed to commit or acknowledge. */
  void unsettled(Exception error) {
    report("unsettled", id, Events.now(), Provider.isFull(error));
  }

  void instruct(Command command) {
    if (command.verb().equals("serve")) {
      instruction = command;
      wake();
    } else {
      steps.add(command);
    }
  }

  void wake() {
    LockSupport.unpark(thread);
  }

  /** Its process has crashed, so it stops working and says nothing more. */
  synchronized void cutOff() {
    isCutOff = true;
    steps.add(FAIL);
    wake();
  }

  private synchronized void report(Object... words) {
    if (!isCutOff) {
      run.events.emit(words);
    }
  }

  /** Returns false if the run stops first, or the instance crashes. */
  private boolean awaitEnd(long began) {
    while (!run.isStopped() && !isCutOff) {
      Command known = instruction;
      long left = known == null ? Long.MAX_VALUE : known.number("nanos") - (Events.now() - began);
      if (left <= 0) {
        late = -left;
        return true;
      }
      LockSupport.parkNanos(left);
    }
    return false;
  }

  private boolean finish(Session session) {
    Command last = instruction;
    if (!isInstant && last.flag("sends")) {
      report("worked", id, Events.now());
      for (last = nextStep(); last.verb().equals("forward"); last = nextStep()) {
        forward(last, session);
      }
    }
    report("ended", id, Events.now(), late);
    return isInstant || !last.flag("fails");
  }

  private Command nextStep() {
    try {
      return steps.take();
    } catch (InterruptedException ending) {
      Thread.currentThread().interrupt();
      return FAIL;
    }
  }

  /** Without a connection of its own, the send is in the listener's session. */
  private void forward(Command command, Session session) {
    Link link = command.has("connection") ? run.link(command) : instance.link;
    Loss cause = command.has("connection") ? link.loss() : loss;
    try {
      if (command.has("connection")) {
        link.sendNow(command);
      } else {
        // Spring too makes a producer for each message.
        Sender sender = Sender.on(run, session);
        try {
          link.send(sender, command);
        } finally {
          sender.producer().close();
        }
      }
      report("forwarded", id, Events.now(), "sent");
    } catch (JMSException error) {
      if (Provider.isFull(error)) {
        report("forwarded", id, Events.now(), "refused");
      } else if (link.expectsOutage() || run.isStopped() || cause.explainsError()) {
        report("forwarded", id, Events.now(), "lost");
      } else {
        run.events.fail("a listener's message", error);
        steps.add(FAIL);
      }
    }
  }
}
