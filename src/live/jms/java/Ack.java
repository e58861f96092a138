import javax.jms.Session;

/** When a consumer acknowledges, as the scenario's {@code ack} says. */
enum Ack {
  AFTER,
  ON_RECEIVE,
  CLIENT,
  TRANSACTED;

  static Ack of(Command settings) {
    return valueOf(settings.text("ack"));
  }

  /** Left to itself, a session acknowledges as a receive returns, but after a listener. */
  int mode(boolean hasListener) {
    return switch (this) {
      case AFTER -> hasListener ? Session.AUTO_ACKNOWLEDGE : Session.CLIENT_ACKNOWLEDGE;
      case ON_RECEIVE -> hasListener ? Session.CLIENT_ACKNOWLEDGE : Session.AUTO_ACKNOWLEDGE;
      case CLIENT -> Session.CLIENT_ACKNOWLEDGE;
      case TRANSACTED -> Session.SESSION_TRANSACTED;
    };
  }
}
