import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.ResourceAllocationException;
import javax.jms.Session;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** What JMS leaves to each client. It uses reflection, so that it compiles against either. */
record Provider(Class<?> factoryClass) {
  boolean isArtemis() {
    return factoryClass.getName().contains(".artemis.");
  }

  ConnectionFactory factory(String url) throws ReflectiveOperationException {
    return (ConnectionFactory) factoryClass.getConstructor(String.class).newInstance(url);
  }

  /** Both clients take their TLS settings from the default context. */
  static void trustOnly(String pem) throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    var bytes = new ByteArrayInputStream(pem.getBytes(StandardCharsets.UTF_8));
    for (Certificate one : CertificateFactory.getInstance("X.509").generateCertificates(bytes)) {
      store.setCertificateEntry(String.valueOf(store.size()), one);
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    SSLContext.setDefault(context);
  }

  /**
   * Whether an error says that a destination had no room. Of a send that it refused in a
   * transaction, Classic tells the commit only that it is marked to roll back.
   */
  static boolean isFull(Throwable error) {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof ResourceAllocationException
          || cause.getClass().getSimpleName().equals("ActiveMQAddressFullException")
          || String.valueOf(cause.getMessage()).contains("Transaction marked rollback only")) {
        return true;
      }
    }
    return false;
  }

  /** Closes a connection's socket without a word to the broker. */
  void sever(Connection connection) throws ReflectiveOperationException {
    if (!isArtemis()) {
      call(call(connection, "getTransport"), "stop");
      return;
    }
    Object remoting = call(call(connection, "getSessionFactory"), "getConnection");
    if (remoting != null) {
      call(call(remoting, "getTransportConnection"), "forceClose");
    }
  }

  /** One round trip that touches no destination. The session must be transacted. */
  void ping(Session session) throws JMSException {
    if (isArtemis()) {
      session.commit();
    } else {
      flush(session);
    }
  }

  /** Waits until the broker knows what was closed on this connection. Artemis's closes wait. */
  void flush(Session session) throws JMSException {
    if (!isArtemis()) {
      session.createProducer(null).close();
    }
  }

  /** Asks the broker to hold a message back. JMS 2 has a way, but not Classic 5's client. */
  void delay(Message message, long millis) throws JMSException {
    if (isArtemis()) {
      message.setLongProperty("_AMQ_SCHED_DELIVERY", System.currentTimeMillis() + millis);
    } else {
      message.setLongProperty("AMQ_SCHEDULED_DELAY", millis);
    }
  }

  /**
   * How many messages wait in the consumers' prefetch buffers, or null if this version of the
   * client does not show. Classic keeps a listener's in its session, and locks the consumer's own
   * for as long as the listener works, so its lists are read directly.
   */
  Integer buffered(Set<MessageConsumer> consumers) {
    try {
      int count = 0;
      Set<Object> channels = new HashSet<>();
      for (MessageConsumer consumer : consumers) {
        if (isArtemis()) {
          count += (Integer) call(field(consumer, "consumer"), "getBufferSize");
        } else {
          channels.add(field(consumer, "unconsumedMessages"));
          channels.add(field(field(field(consumer, "session"), "executor"), "messageQueue"));
        }
      }
      for (Object channel : channels) {
        count += ((List<?>) field(channel, "list")).size();
      }
      return count;
    } catch (ReflectiveOperationException | ClassCastException unknown) {
      return null;
    }
  }

  /** Removes a destination with all that it holds. Artemis lets a client remove only a queue. */
  void delete(Connection connection, Session session, Destination destination)
      throws ReflectiveOperationException, JMSException {
    if (!isArtemis()) {
      Class<?> type = Class.forName("org.apache.activemq.command.ActiveMQDestination");
      connection.getClass().getMethod("destroyDestination", type).invoke(connection, destination);
    } else if (destination instanceof Queue queue) {
      Class.forName("org.apache.activemq.artemis.api.core.client.ClientSession")
          .getMethod("deleteQueue", String.class)
          .invoke(call(session, "getCoreSession"), queue.getQueueName());
    }
  }

  private static Object field(Object target, String name) throws ReflectiveOperationException {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name)) {
          field.setAccessible(true);
          return field.get(target);
        }
      }
    }
    throw new NoSuchFieldException(name);
  }

  private static Object call(Object target, String method) throws ReflectiveOperationException {
    return target.getClass().getMethod(method).invoke(target);
  }
}
