import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;

/** Makes the messages that commands describe, and sends them on one session. */
record Sender(Run run, Session session, MessageProducer producer) {
  static Sender on(Run run, Session session) throws JMSException {
    return new Sender(run, session, session.createProducer(null));
  }

  Message message(Command command) throws JMSException {
    BytesMessage message = session.createBytesMessage();
    message.writeBytes(new byte[command.integer("size")]);
    message.setStringProperty(Run.ID, command.text("id"));
    for (Map.Entry<String, String> field : command.fields().entrySet()) {
      setProperty(message, field.getKey(), field.getValue());
    }
    if (command.has("delay")) {
      run.provider.delay(message, command.number("delay"));
    }
    return message;
  }

  void send(Destination target, Message message, Command command) throws JMSException {
    int mode = command.flag("persistent") ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
    producer.send(target, message, mode, command.integer("priority"), command.number("ttl"));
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
}
