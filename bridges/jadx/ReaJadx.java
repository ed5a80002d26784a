// Serves the Java source of an app's methods to rea. src/providers/bridge/script_connection.h has the protocol.
// `analyze` takes `files`, and `source` the `file` and `descriptor` of a method. It is one file, so that `java` can run
// it as it is.

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import jadx.api.ICodeInfo;
import jadx.api.JadxArgs;
import jadx.api.JadxDecompiler;
import jadx.api.metadata.ICodeAnnotation;
import jadx.api.metadata.annotations.InsnCodeOffset;
import jadx.api.metadata.annotations.NodeDeclareRef;
import jadx.api.utils.CodeUtils;
import jadx.core.dex.nodes.ClassNode;
import jadx.core.dex.nodes.MethodNode;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

public final class ReaJadx {
  // They move a method's code into the declarations of fields, or drop the method. Here each is shown by itself.
  private static final Set<String> PASSES_LEFT_OUT = Set.of("ExtractFieldInit", "EnumVisitor", "ClassModifier");

  private final Map<String, ClassNode> classes = new HashMap<>();

  private ReaJadx() {}

  public static void main(String[] arguments) throws IOException {
    Path settingsFile = Path.of("scripts", "bridge.json");
    JsonObject settings = JsonParser.parseString(Files.readString(settingsFile)).getAsJsonObject();
    Files.delete(settingsFile);
    try (SocketChannel client = acceptOne(Path.of(settings.get("socket").getAsString()))) {
      new ReaJadx().serve(client, settings.get("token").getAsString().getBytes(StandardCharsets.UTF_8));
    }
  }

  // The socket gets its name only when it is the owner's alone, and it serves one client.
  private static SocketChannel acceptOne(Path path) throws IOException {
    Path unfinished = Path.of(path + ".new");
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(unfinished));
      Files.setPosixFilePermissions(unfinished, PosixFilePermissions.fromString("rw-------"));
      Files.move(unfinished, path);
      return server.accept();
    }
  }

  private void serve(SocketChannel client, byte[] token) throws IOException {
    BufferedReader requests = new BufferedReader(Channels.newReader(client, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null;) {
      JsonObject request = JsonParser.parseString(line).getAsJsonObject();
      String given = request.has("token") ? request.get("token").getAsString() : "";
      if (!MessageDigest.isEqual(token, given.getBytes(StandardCharsets.UTF_8)))
        return;
      Map<String, Object> reply = new HashMap<>(Map.of("id", request.get("id")));
      try {
        reply.put("result", answer(request));
      } catch (RuntimeException | VirtualMachineError | LinkageError failure) {
        reply.put("error", failure.toString());
      }
      ByteBuffer bytes = StandardCharsets.UTF_8.encode(new Gson().toJson(reply) + "\n");
      while (bytes.hasRemaining()) client.write(bytes);
    }
  }

  private Object answer(JsonObject request) {
    return switch (request.get("method").getAsString()) {
      case "analyze" -> load(request);
      case "source" -> source(request.get("file").getAsString(), request.get("descriptor").getAsString());
      default -> throw new IllegalArgumentException("there is no such method");
    };
  }

  private Object load(JsonObject request) {
    JadxArgs options = new JadxArgs();
    request.getAsJsonArray("files").forEach(name -> options.getInputFiles().add(new File(name.getAsString())));
    options.setThreadsCount(1);
    options.setShowInconsistentCode(true);
    options.setPluginOptions(new HashMap<>(Map.of("dex-input.verify-checksum", "no")));
    // So that names are the file's, and a call in the source is a call in the code.
    options.getRenameFlags().clear();
    options.setInlineAnonymousClasses(false);
    options.setInlineMethods(false);
    options.setMoveInnerClasses(false);
    JadxDecompiler jadx = new JadxDecompiler(options);
    jadx.load();
    jadx.getRoot().getPasses().removeIf(pass -> PASSES_LEFT_OUT.contains(pass.getClass().getSimpleName()));
    for (ClassNode type : jadx.getRoot().getClasses()) {
      if (type.getClsData() != null)
        classes.put(type.getClsData().getType(), type);
    }
    return Map.of();
  }

  private Object source(String file, String descriptor) {
    int arrow = descriptor.indexOf(";->");
    ClassNode owner = classes.get(descriptor.substring(0, arrow + 1));
    if (owner != null && !new File(owner.getInputFileName()).getName().equals(file))
      return failure("JADX keeps one class of each name, and has another file's");
    MethodNode method = owner == null ? null : owner.searchMethodByShortId(descriptor.substring(arrow + 3));
    if (method == null)
      return failure("JADX did not load this method");
    ICodeInfo code = owner.getTopParentClass().getCode();
    NavigableMap<Integer, ICodeAnnotation> marks = new TreeMap<>(code.getCodeMetadata().getAsMap());
    boolean isWritten = marks.get(method.getDefPosition()) instanceof NodeDeclareRef mark && mark.getNode() == method;
    int end = isWritten ? CodeUtils.getMethodEnd(method, code) : -1;
    if (end < 0)
      return failure("JADX wrote no source for this method");
    String text = CodeUtils.extractMethodCode(method, code);
    int start = code.getCodeStr().lastIndexOf(text, end);
    boolean isDoubted = text.contains("JADX ERROR") || text.contains("Code decompiled incorrectly")
        || text.contains("Method not decompiled") || text.contains("JADX WARN");
    return Map.of("lines", lines(text, start, marks), "limitations",
        isDoubted ? List.of("JADX doubts its source, and says why in a comment") : List.of());
  }

  private static Object failure(String reason) {
    return Map.of("lines", List.of(), "limitations", List.of(), "failure", reason);
  }

  private static List<Object> lines(String text, int start, NavigableMap<Integer, ICodeAnnotation> marks) {
    List<Object> lines = new ArrayList<>();
    int at = start;
    for (String line : text.split("\n")) {
      Set<Integer> offsets = new TreeSet<>();
      for (ICodeAnnotation mark : marks.subMap(at, at + line.length() + 1).values()) {
        if (mark instanceof InsnCodeOffset instruction && instruction.getOffset() >= 0)
          offsets.add(instruction.getOffset());
      }
      if (!line.isBlank())
        lines.add(Map.of("text", line.startsWith("    ") ? line.substring(4) : line, "offsets", offsets));
      at += line.length() + 1;
    }
    return lines;
  }
}
