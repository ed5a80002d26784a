import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressRange;
import ghidra.program.model.data.StringDataInstance;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.FlowOverride;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Listing;
import ghidra.program.model.listing.Program;
import ghidra.program.model.mem.MemoryBlock;
import ghidra.program.model.symbol.FlowType;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.program.model.symbol.SymbolType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

// All that is found in one pass over the program.
final class ReaInventory {
  private final Program program;
  private final Listing listing;
  private final Map<String, List<Address>> imports = new TreeMap<>();

  ReaInventory(Program program) {
    this.program = program;
    this.listing = program.getListing();
  }

  JsonObject collect() {
    JsonArray functions = new JsonArray();
    for (Function function : program.getFunctionManager().getFunctions(true)) {
      Function target = function.getThunkedFunction(true);
      boolean isMadeUp = isMadeUp(function.getEntryPoint());
      boolean isStub = target != null && (isMadeUp || jumpsThroughSlot(function));
      if (isStub && target.isExternal())
        addImport(target.getSymbol(), function.getEntryPoint());
      if (isMadeUp || !ReaJson.isMapped(program, function.getEntryPoint()))
        continue;
      JsonObject row = describe(function);
      if (isStub && !target.isExternal())
        row.addProperty("stub_for", ReaJson.hex(target.getEntryPoint()));
      functions.add(row);
    }
    for (Symbol symbol : program.getSymbolTable().getExternalSymbols()) addImport(symbol, symbol.getAddress());
    JsonArray names = names();
    JsonArray importRows = new JsonArray();
    imports.forEach(
        (name, addresses) -> importRows.add(ReaJson.object("name", name, "addresses", ReaJson.addresses(addresses))));
    JsonArray stringGaps = new JsonArray();
    stringGaps.add("Ghidra misses most strings of under 5 characters");
    return ReaJson.object("string_gaps", stringGaps, "functions", functions, "names", names, "imports", importRows,
        "strings", strings(), "pointers", pointers());
  }

  // Ghidra gives the imports of an ELF or a Mach-O file a block of their own.
  private boolean isMadeUp(Address address) {
    MemoryBlock block = program.getMemory().getBlock(address);
    return block != null && block.getName().equals(MemoryBlock.EXTERNAL_BLOCK_NAME);
  }

  private void addImport(Symbol symbol, Address address) {
    String linked =
        symbol.isExternal() ? program.getExternalManager().getExternalLocation(symbol).getOriginalImportedName() : null;
    imports.computeIfAbsent(linked != null ? linked : symbol.getName(), name -> new ArrayList<>()).add(address);
  }

  // To Ghidra, a function that is one direct jump is a thunk too.
  private boolean jumpsThroughSlot(Function function) {
    for (Instruction instruction : listing.getInstructions(function.getBody(), true)) {
      if (instruction.getFlowType().isComputed())
        return true;
    }
    return false;
  }

  private JsonObject describe(Function function) {
    JsonArray ranges = new JsonArray();
    for (AddressRange range : function.getBody())
      ranges.add(
          ReaJson.object("start", range.getMinAddress(), "end", ReaJson.hex(range.getMaxAddress().getOffset() + 1)));
    JsonArray references = new JsonArray();
    JsonArray flows = new JsonArray();
    for (Instruction instruction : listing.getInstructions(function.getBody(), true))
      addLinks(function, instruction, references, flows);
    return ReaJson.object("entry", function.getEntryPoint(), "ranges", ranges, "no_return", function.hasNoReturn(),
        "references", references, "flows", flows);
  }

  private void addLinks(Function function, Instruction instruction, JsonArray references, JsonArray flows) {
    Address from = instruction.getAddress();
    FlowType flow = instruction.getFlowType();
    // A tail call is shown to the decompiler as a call and a return.
    boolean isJump =
        flow.isJump() || instruction.getPrototype().getFlowType(instruction.getInstructionContext()).isJump();
    boolean hasDestination = false;
    for (Reference reference : instruction.getReferencesFrom()) {
      Address to = reference.getToAddress();
      RefType type = reference.getReferenceType();
      if (!to.isExternalAddress() && !ReaJson.isMapped(program, to) || type.isFallthrough())
        continue;
      boolean transfers = type.isCall() || type.isJump();
      hasDestination |= transfers;
      if (transfers && isJump && function.getBody().contains(to)) {
        if (flow.isComputed())
          flows.add(ReaJson.object("from", from, "to", to, "kind", "switch_case"));
      } else {
        String kind = transfers                  ? (isJump ? "jump" : "call")
            : type.isWrite()                     ? "write"
            : type.isRead() || type.isIndirect() ? "read"
                                                 : "address";
        references.add(ReaJson.object("from", from, "to", to, "kind", kind));
      }
    }
    Address next = instruction.getFallThrough();
    String gap = null;
    if (flow.isComputed() && !hasDestination) {
      gap = isJump ? "unresolved_jump" : "unresolved_call";
    } else if (next != null && !instruction.isInDelaySlot() && listing.getInstructionAt(next) == null) {
      gap = "undecodable";
    } else if (!isJump && instruction.getFlowOverride() == FlowOverride.CALL_RETURN) {
      gap = "no_return";
    }
    if (gap != null)
      flows.add(ReaJson.object("from", from, "kind", gap));
  }

  private JsonArray names() {
    JsonArray names = new JsonArray();
    for (Symbol symbol : program.getSymbolTable().getAllSymbols(false)) {
      Address address = symbol.getAddress();
      if (symbol.getSource() == SourceType.DEFAULT || !ReaJson.isMapped(program, address))
        continue;
      if (isMadeUp(address))
        addImport(symbol, address);
      // Analysis labels each case of a switch.
      boolean isLabel = symbol.getSymbolType() != SymbolType.FUNCTION && symbol.getSource() == SourceType.ANALYSIS;
      if (symbol.isPrimary() && !isLabel)
        names.add(ReaJson.object("address", address, "name", symbol.getName(true)));
    }
    return names;
  }

  private JsonArray strings() {
    JsonArray strings = new JsonArray();
    for (Data data : listing.getDefinedData(true)) {
      if (!data.hasStringValue() || !ReaJson.isMapped(program, data.getAddress()))
        continue;
      StringDataInstance string = StringDataInstance.getStringDataInstance(data);
      String text = string.getStringValue();
      if (text == null)
        continue;
      String charset = string.getCharsetName();
      String encoding = charset.startsWith("UTF-16")       ? "utf16"
          : charset.startsWith("UTF-32")                   ? "utf32"
          : text.chars().allMatch(letter -> letter < 0x80) ? "ascii"
                                                           : "utf8";
      strings.add(ReaJson.object("address", data.getAddress(), "text", text, "encoding", encoding));
    }
    return strings;
  }

  private JsonArray pointers() {
    JsonArray pointers = new JsonArray();
    for (Address from : program.getReferenceManager().getReferenceSourceIterator(program.getMemory(), true)) {
      if (!ReaJson.isMapped(program, from) || listing.getInstructionContaining(from) != null)
        continue;
      for (Reference reference : program.getReferenceManager().getReferencesFrom(from)) {
        Address to = reference.getToAddress();
        // The entries of a jump table lead into the middle of a function.
        Function owner = listing.getFunctionContaining(to);
        if ((to.isExternalAddress() || ReaJson.isMapped(program, to))
            && (owner == null || owner.getEntryPoint().equals(to)))
          pointers.add(ReaJson.object("from", from, "to", to));
      }
    }
    return pointers;
  }
}
