import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import ghidra.app.decompiler.ClangCommentToken;
import ghidra.app.decompiler.ClangLine;
import ghidra.app.decompiler.ClangToken;
import ghidra.app.decompiler.DecompInterface;
import ghidra.app.decompiler.DecompileOptions;
import ghidra.app.decompiler.DecompileResults;
import ghidra.app.decompiler.PrettyPrinter;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressSetView;
import ghidra.program.model.block.BasicBlockModel;
import ghidra.program.model.block.CodeBlock;
import ghidra.program.model.block.CodeBlockReference;
import ghidra.program.model.block.CodeBlockReferenceIterator;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.util.exception.CancelledException;
import ghidra.util.task.TaskMonitor;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

// One function's instructions, graph and pseudocode.
final class ReaFunctions {
  private static final int LONGEST_DECOMPILATION_SECONDS = 60;
  private static final int LONGEST_LINE = 120;

  private final Program program;
  private final DecompInterface decompiler = new DecompInterface();

  ReaFunctions(Program program) {
    this.program = program;
    DecompileOptions options = new DecompileOptions();
    options.grabFromProgram(program);
    options.setMaxWidth(LONGEST_LINE);
    decompiler.setOptions(options);
    decompiler.openProgram(program);
  }

  JsonObject listing(Address entry) throws CancelledException {
    JsonArray instructions = new JsonArray();
    JsonArray blocks = new JsonArray();
    Function function = program.getListing().getFunctionAt(entry);
    if (function == null)
      return ReaJson.object("is_missing", true);
    AddressSetView body = function.getBody();
    for (Instruction instruction : program.getListing().getInstructions(body, true))
      instructions.add(
          ReaJson.object("address", instruction.getAddress(), "text", instruction.toString().toLowerCase(Locale.ROOT)));
    for (CodeBlock block : new BasicBlockModel(program).getCodeBlocksContaining(body, TaskMonitor.DUMMY)) {
      Set<Address> successors = new TreeSet<>();
      for (CodeBlockReferenceIterator next = block.getDestinations(TaskMonitor.DUMMY); next.hasNext();) {
        CodeBlockReference edge = next.next();
        if (!edge.getFlowType().isCall() && body.contains(edge.getDestinationAddress()))
          successors.add(edge.getDestinationAddress());
      }
      blocks.add(ReaJson.object("start", block.getMinAddress(), "end",
          ReaJson.hex(block.getMaxAddress().getOffset() + 1), "successors", ReaJson.addresses(successors)));
    }
    return ReaJson.object("instructions", instructions, "blocks", blocks);
  }

  DecompileResults decompile(Function function) {
    return decompiler.decompileFunction(function, LONGEST_DECOMPILATION_SECONDS, TaskMonitor.DUMMY);
  }

  // By the keys that an analyst's notes have.
  static Map<String, HighSymbol> variablesOf(DecompileResults results) {
    Map<String, HighSymbol> variables = new LinkedHashMap<>();
    results.getHighFunction().getLocalSymbolMap().getSymbols().forEachRemaining(symbol
        -> variables.put(symbol.isParameter() ? "a" + (symbol.getCategoryIndex() + 1) : symbol.getName(), symbol));
    return variables;
  }

  JsonObject pseudocode(Address entry) {
    Function function = program.getListing().getFunctionAt(entry);
    if (function == null)
      return ReaJson.object("failure", "Ghidra has no function here");
    DecompileResults results = decompile(function);
    if (!results.decompileCompleted() || results.getHighFunction() == null)
      return ReaJson.object("failure", "Ghidra's decompiler failed: " + results.getErrorMessage().strip());
    JsonArray lines = new JsonArray();
    JsonArray limitations = new JsonArray();
    for (ClangLine line : new PrettyPrinter(function, results.getCCodeMarkup(), null).getLines()) {
      StringBuilder text = new StringBuilder("  ".repeat(line.getIndent() / 2));
      Set<Address> addresses = new TreeSet<>();
      boolean isComment = false;
      for (ClangToken token : line.getAllTokens()) {
        text.append(token.getText());
        isComment |= token instanceof ClangCommentToken;
        if (token.getMinAddress() != null && function.getBody().contains(token.getMinAddress()))
          addresses.add(token.getMinAddress());
      }
      String said = text.toString().strip();
      if (isComment && said.startsWith("/* WARNING: ") && said.endsWith("*/")) {
        String warning = said.substring("/* WARNING: ".length(), said.length() - 2).strip();
        if (!warning.equals("Subroutine does not return") && !warning.startsWith("Unknown calling convention"))
          limitations.add("Ghidra warns: " + warning);
      } else {
        lines.add(ReaJson.object("text", isComment && said.startsWith("/*") ? "  " + said : text, "addresses",
            ReaJson.addresses(addresses)));
      }
    }
    JsonArray variables = new JsonArray();
    variablesOf(results).forEach((key, symbol)
                                     -> variables.add(ReaJson.object("key", key, "name", symbol.getName(), "type",
                                         symbol.getDataType().getDisplayName())));
    return ReaJson.object("lines", lines, "variables", variables, "limitations", limitations);
  }
}
