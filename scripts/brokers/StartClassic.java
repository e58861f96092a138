import java.net.URI;
import org.apache.activemq.broker.BrokerFactory;

/** Runs ActiveMQ Classic from its jars, which have no main class. */
public final class StartClassic {
  private StartClassic() {}

  /** Takes the address of the configuration. */
  public static void main(String[] args) throws Exception {
    BrokerFactory.createBroker(URI.create(args[0]), true).waitUntilStopped();
  }
}
