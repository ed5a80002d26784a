// Serves one program to rea. src/providers/bridge/script_connection.h has the protocol.

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import ghidra.app.plugin.core.analysis.AutoAnalysisManager;
import ghidra.app.script.GhidraScript;
import ghidra.program.model.address.Address;
import ghidra.util.task.TaskMonitorAdapter;
import java.io.BufferedReader;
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

public class ReaBridge extends GhidraScript {
  private SocketChannel client;
  private ReaFunctions functions;
  private ReaEdits edits;

  @Override
  protected void run() throws Exception {
    Path settingsFile = Path.of(getSourceFile().getParentFile().getAbsolutePath(), "bridge.json");
    JsonObject settings = JsonParser.parseString(Files.readString(settingsFile)).getAsJsonObject();
    Files.delete(settingsFile);
    client = acceptOne(Path.of(settings.get("socket").getAsString()));
    byte[] token = settings.get("token").getAsString().getBytes(StandardCharsets.UTF_8);
    BufferedReader requests = new BufferedReader(Channels.newReader(client, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null;) {
      JsonObject request = JsonParser.parseString(line).getAsJsonObject();
      JsonObject reply = new JsonObject();
      reply.add("id", request.get("id"));
      String given = request.has("token") ? request.get("token").getAsString() : "";
      if (!MessageDigest.isEqual(token, given.getBytes(StandardCharsets.UTF_8))) {
        reply.addProperty("error", "the token is wrong");
        send(reply);
        return;
      }
      try {
        reply.add("result", answer(request));
      } catch (Exception | VirtualMachineError failure) {
        reply.addProperty("error", failure.toString());
      }
      send(reply);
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

  private synchronized void send(JsonObject message) throws IOException {
    ByteBuffer bytes = StandardCharsets.UTF_8.encode(message + "\n");
    while (bytes.hasRemaining()) client.write(bytes);
  }

  private JsonElement answer(JsonObject request) throws Exception {
    return switch (request.get("method").getAsString()) {
      case "analyze" -> analyze(request);
      case "inventory" -> new ReaInventory(currentProgram).collect();
      case "listing" -> functions.listing(ReaJson.address(currentProgram, request.get("entry")));
      case "pseudocode" -> functions.pseudocode(ReaJson.address(currentProgram, request.get("entry")));
      case "apply" -> edits.replace(request.getAsJsonObject("entries"));
      default -> throw new IllegalArgumentException("there is no such method");
    };
  }

  private JsonElement analyze(JsonObject request) throws Exception {
    AutoAnalysisManager analysis = AutoAnalysisManager.getAnalysisManager(currentProgram);
    analysis.initializeOptions();
    for (JsonElement entry : request.getAsJsonArray("entry_points")) {
      Address address = ReaJson.address(currentProgram, entry);
      addEntryPoint(address);
      disassemble(address);
      createFunction(address, null);
    }
    analysis.reAnalyzeAll(null);
    analysis.startAnalysis(new Stages());
    if (request.get("soft_floats").getAsBoolean())
      ReaSoftFloats.apply(currentProgram);
    // From here on a transaction holds only annotations, so that they can be taken back.
    end(true);
    functions = new ReaFunctions(currentProgram);
    edits = new ReaEdits(currentProgram, functions);
    JsonObject result = new JsonObject();
    boolean hasNoHeader =
        currentProgram.getExecutableFormat().startsWith("Raw") || currentProgram.getExecutableFormat().contains("(MZ)");
    result.addProperty("image_base",
        ReaJson.hex(hasNoHeader ? currentProgram.getMemory().getLoadedAndInitializedAddressSet().getMinAddress()
                                : currentProgram.getImageBase()));
    return result;
  }

  private final class Stages extends TaskMonitorAdapter {
    private static final long NANOSECONDS_APART = 500_000_000L;
    private long lastTold = System.nanoTime() - NANOSECONDS_APART;

    @Override
    public void setMessage(String message) {
      if (message == null || message.isBlank() || System.nanoTime() - lastTold < NANOSECONDS_APART)
        return;
      lastTold = System.nanoTime();
      JsonObject progress = new JsonObject();
      progress.addProperty("progress", message);
      try {
        send(progress);
      } catch (IOException clientIsGone) {
        cancel();
      }
    }
  }
}
