import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.jms.JMSException;
import javax.jms.Message;

/** The application's listener on one session: it takes as long as the driver says, or fails. */
final class Worker {
  private static final AtomicLong LAST_ID = new AtomicLong();

  private final long id = LAST_ID.incrementAndGet();
  private final Run run;
  /** It never fails and takes no time, so there is nothing to ask the driver. */
  private final boolean isInstant;

  private volatile Thread thread;
  private volatile Command instruction;
  /** How late the last service ended. The next makes up for it, so lateness does not add up. */
  private long late;

  Worker(Run run, boolean isInstant) {
    this.run = run;
    this.isInstant = isInstant;
  }

  /** Returns whether the message was processed without failing. */
  boolean serve(int subscription, Message message) throws JMSException {
    String name = message.getStringProperty(Run.ID);
    run.started.join();
    if (!run.isStopped()) {
      instruction = null;
      thread = Thread.currentThread();
      run.serving.put(id, this);
      long began = Events.now() - late;
      run.events.emit("began", id, subscription, name, began, Events.now());
      boolean isFinished = isInstant || awaitEnd(began);
      run.serving.remove(id);
      if (isFinished) {
        run.events.emit("ended", id, Events.now(), late);
        return isInstant || !instruction.flag("fails");
      }
    }
    run.events.emit("drained", subscription, name);
    return true;
  }

  /** The session has committed or acknowledged all that this worker served. */
  void settled() {
    run.events.emit("settled", id, Events.now());
  }

  void instruct(Command command) {
    instruction = command;
    wake();
  }

  void wake() {
    LockSupport.unpark(thread);
  }

  /** Returns false if the run stops first. */
  private boolean awaitEnd(long began) {
    while (!run.isStopped()) {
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
}
