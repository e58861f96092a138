import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.tools.ToolProvider;

/**
 * Finds the JMS client on the class path, compiles the other files against it, and runs the bridge.
 * They are written for {@code javax.jms}, and rewritten for a client that uses {@code jakarta.jms}.
 */
public final class Launcher {
  /** Artemis comes first, because its distribution also holds Classic's client. */
  private static final List<String> FACTORIES =
      List.of(
          "org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory",
          "org.apache.activemq.ActiveMQConnectionFactory");

  private static final String SPRING_SOURCE = "Container.java";

  private Launcher() {}

  /** Takes the folder that holds the sources, and then their names. */
  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    // Standard output is for events, and a client's logging must not get among them.
    PrintStream events = System.out;
    System.setOut(System.err);
    Path folder = Path.of(args[0]);
    try {
      Optional<Class<?>> factory = FACTORIES.stream().flatMap(n -> load(n).stream()).findFirst();
      if (Runtime.version().feature() < 17) {
        events.println("old-java\t" + Runtime.version());
      } else if (factory.isEmpty()) {
        events.println("no-client");
      } else {
        compile(folder, List.of(args).subList(1, args.length), namespace(factory.get()));
        URL[] classes = {folder.toUri().toURL()};
        new URLClassLoader(classes, ClassLoader.getSystemClassLoader())
            .loadClass("Bridge")
            .getMethod("serve", Class.class, PrintStream.class)
            .invoke(null, factory.get(), events);
      }
    } catch (NoClassDefFoundError missing) {
      events.println("no-class\t" + missing.getMessage());
    }
  }

  private static Optional<Class<?>> load(String name) {
    try {
      return Optional.of(Class.forName(name));
    } catch (ClassNotFoundException absent) {
      return Optional.empty();
    }
  }

  private static String namespace(Class<?> factory) {
    Optional<Class<?>> jakarta = load("jakarta.jms.ConnectionFactory");
    return jakarta.filter(it -> it.isAssignableFrom(factory)).isPresent()
        ? "jakarta.jms"
        : "javax.jms";
  }

  /** Leaves the container out unless a Spring that suits the client is there. */
  private static void compile(Path folder, List<String> names, String namespace)
      throws IOException {
    List<String> arguments = new ArrayList<>(List.of("-proc:none", "-d", folder.toString()));
    arguments.addAll(List.of("-cp", System.getProperty("java.class.path")));
    for (String name : names) {
      Path file = folder.resolve(name);
      Files.writeString(file, Files.readString(file).replace("javax.jms", namespace));
      arguments.add(file.toString());
    }
    if (javac(arguments).isPresent()) {
      arguments.remove(folder.resolve(SPRING_SOURCE).toString());
      Optional<String> errors = javac(arguments);
      if (errors.isPresent()) {
        throw new IOException(errors.get());
      }
    }
  }

  /** Returns the errors, if it fails. */
  private static Optional<String> javac(List<String> arguments) {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    String[] words = arguments.toArray(new String[0]);
    int status = ToolProvider.getSystemJavaCompiler().run(null, output, output, words);
    return status == 0 ? Optional.empty() : Optional.of(output.toString(StandardCharsets.UTF_8));
  }
}
