import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/**
 * Carries out the driver's commands on a JMS client, and reports what happens. It decides nothing:
 * messages, service times and failures all come from the driver. The thread that reads commands
 * never waits for the broker.
 */
public final class Bridge {
  private Bridge() {}

  /** Serves one run after another, and ends the process when the driver goes away. */
  public static void serve(Class<?> factory, PrintStream out) throws IOException {
    Provider provider = new Provider(factory);
    Events events = new Events(out);
    boolean hasSpring = Bridge.class.getResource("Container.class") != null;
    events.emit("ready", provider.isArtemis(), hasSpring);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Run run = null;
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      Command command = Command.parse(line);
      switch (command.verb()) {
        case "clock" -> events.emit("clock", Events.now());
        case "trust" -> events.guarded("TLS", () -> Provider.trustOnly(command.text("pem"))).run();
        case "begin" -> run = new Run(provider, new Events(out), command);
        default -> run.execute(command);
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
