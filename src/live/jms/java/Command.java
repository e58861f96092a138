import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** One line from the driver: a verb, then percent-encoded {@code key=value} fields, with tabs. */
record Command(String verb, Map<String, String> fields) {
  static Command parse(String line) {
    String[] words = line.split("\t");
    Map<String, String> fields = new HashMap<>();
    for (int i = 1; i < words.length; i++) {
      String[] field = words[i].split("=", 2);
      fields.put(decode(field[0]), decode(field[1]));
    }
    return new Command(words[0], fields);
  }

  private static String decode(String text) {
    return URLDecoder.decode(text, StandardCharsets.UTF_8);
  }

  boolean has(String key) {
    return fields.containsKey(key);
  }

  /** Null if the field is absent, which is how JMS says "no selector" too. */
  String text(String key) {
    return fields.get(key);
  }

  long number(String key) {
    return Long.parseLong(fields.get(key));
  }

  int integer(String key) {
    return Integer.parseInt(fields.get(key));
  }

  boolean flag(String key) {
    return Boolean.parseBoolean(fields.get(key));
  }
}
