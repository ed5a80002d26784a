import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import ghidra.app.cmd.disassemble.DisassembleCommand;
import ghidra.app.cmd.function.ApplyFunctionSignatureCmd;
import ghidra.app.cmd.function.CreateFunctionCmd;
import ghidra.app.cmd.function.FunctionRenameOption;
import ghidra.app.decompiler.DecompileResults;
import ghidra.app.util.cparser.C.CParser;
import ghidra.program.model.address.Address;
import ghidra.program.model.data.DataType;
import ghidra.program.model.data.DataTypeConflictHandler;
import ghidra.program.model.data.DataUtilities;
import ghidra.program.model.data.FunctionDefinition;
import ghidra.program.model.data.Structure;
import ghidra.program.model.listing.FlowOverride;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.listing.Program;
import ghidra.program.model.pcode.HighFunctionDBUtil;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.SourceType;
import ghidra.program.model.symbol.Symbol;
import ghidra.util.task.TaskMonitor;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

// Keeps an analyst's annotations in one open transaction, which is undone when they change.
final class ReaEdits {
  // Those of rea's pseudocode and of stdint.h.
  private static final String USUAL_TYPES = String.join(" ",
      "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32; typedef unsigned long long u64;",
      "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;",
      "typedef u8 uint8_t; typedef u16 uint16_t; typedef u32 uint32_t; typedef u64 uint64_t;",
      "typedef i8 int8_t; typedef i16 int16_t; typedef i32 int32_t; typedef i64 int64_t;");

  private interface Edit {
    void apply() throws Exception;
  }

  private final Program program;
  private final ReaFunctions functions;
  private Integer transaction;
  private JsonArray refusals;
  // It finds only the records that it has read itself.
  private CParser parser;
  private int typesMade;

  ReaEdits(Program program, ReaFunctions functions) {
    this.program = program;
    this.functions = functions;
  }

  // Gives a sentence for each edit that failed.
  JsonArray replace(JsonObject entries) {
    if (transaction != null)
      program.endTransaction(transaction, false);
    transaction = program.startTransaction("annotations");
    refusals = new JsonArray();
    parser = new CParser(program.getDataTypeManager(), true, null);
    if (entries.toString().matches("(?s).*\"(text|type|prototype)\":.*"))
      declareTypes(entries);
    List<Map.Entry<String, JsonElement>> notes =
        entries.entrySet().stream().filter(entry -> entry.getKey().startsWith("0x")).toList();
    // A variable is found in pseudocode, which all the rest changes.
    for (String part : List.of("is_function", "targets", "no_return", "type", "prototype", "name", "variables")) {
      for (Map.Entry<String, JsonElement> note : notes) {
        JsonElement value = note.getValue().getAsJsonObject().get(part);
        if (value != null)
          attempt(part + " of " + note.getKey(), () -> apply(part, ReaJson.address(program, note.getKey()), value));
      }
    }
    return refusals;
  }

  private void attempt(String what, Edit edit) {
    try {
      edit.apply();
    } catch (Exception | ghidra.app.util.cparser.C.TokenMgrError failure) {
      refusals.add("an analyst's " + what
          + " was refused by Ghidra: " + String.valueOf(failure.getMessage()).strip().lines().findFirst().orElse(""));
    }
  }

  private DataType parse(String text) throws Exception {
    return parser.parse(text);
  }

  private void declareTypes(JsonObject entries) {
    attempt("usual types",
        ()
            -> parse(
                USUAL_TYPES + (program.getDefaultPointerSize() == 8 ? "typedef u64 size_t;" : "typedef u32 size_t;")));
    entries.entrySet()
        .stream()
        .filter(entry -> entry.getKey().startsWith("type "))
        .sorted(Comparator.comparingLong(entry -> entry.getValue().getAsJsonObject().get("order").getAsLong()))
        .forEach(entry
            -> attempt(
                entry.getKey(), () -> parse(entry.getValue().getAsJsonObject().get("text").getAsString() + ";")));
  }

  // The parser reads only declarations, so the type is given to a field.
  private DataType typeFrom(String text) throws Exception {
    int place = text.contains("(*") ? text.indexOf(')') : text.contains("[") ? text.indexOf('[') : text.length();
    Structure holder = (Structure) parse(
        "struct rea_" + ++typesMade + " { " + text.substring(0, place) + " field" + text.substring(place) + "; };");
    return holder.getComponent(0).getDataType();
  }

  private Function functionAt(Address address) {
    Function function = program.getListing().getFunctionAt(address);
    if (function == null)
      throw new IllegalArgumentException("it has no function there");
    return function;
  }

  private void apply(String part, Address address, JsonElement value) throws Exception {
    switch (part) {
      case "is_function" -> setFunction(address, value.getAsBoolean());
      case "targets" -> setTargets(address, value.getAsJsonArray());
      case "no_return" -> setNoReturn(functionAt(address), value.getAsBoolean());
      case "type" ->
        DataUtilities.createData(
            program, address, typeFrom(value.getAsString()), -1, DataUtilities.ClearDataMode.CLEAR_ALL_CONFLICT_DATA);
      case "prototype" -> setPrototype(functionAt(address), value.getAsString());
      case "name" -> setName(address, value.getAsString());
      default -> setVariableTypes(functionAt(address), value.getAsJsonArray());
    }
  }

  private void refit(Function function) throws Exception {
    if (function != null)
      CreateFunctionCmd.fixupFunctionBody(program, function, TaskMonitor.DUMMY);
  }

  private void setFunction(Address address, boolean isFunction) throws Exception {
    if (!isFunction) {
      program.getFunctionManager().removeFunction(address);
    } else if (program.getListing().getFunctionAt(address) == null) {
      new DisassembleCommand(address, null, true).applyTo(program, TaskMonitor.DUMMY);
      CreateFunctionCmd creation = new CreateFunctionCmd(address);
      if (!creation.applyTo(program, TaskMonitor.DUMMY))
        throw new IllegalArgumentException(creation.getStatusMsg());
    }
  }

  private void setTargets(Address address, JsonArray targets) throws Exception {
    Instruction instruction = program.getListing().getInstructionAt(address);
    if (instruction == null)
      throw new IllegalArgumentException("it has no instruction there");
    boolean isCall = instruction.getFlowType().isCall();
    for (JsonElement text : targets) {
      Address target = ReaJson.address(program, text);
      instruction.addMnemonicReference(
          target, isCall ? RefType.COMPUTED_CALL : RefType.COMPUTED_JUMP, SourceType.USER_DEFINED);
      new DisassembleCommand(target, null, true).applyTo(program, TaskMonitor.DUMMY);
    }
    refit(program.getListing().getFunctionContaining(address));
  }

  private void setNoReturn(Function function, boolean neverReturns) throws Exception {
    function.setNoReturn(neverReturns);
    for (Reference reference : program.getReferenceManager().getReferencesTo(function.getEntryPoint())) {
      Instruction call = program.getListing().getInstructionAt(reference.getFromAddress());
      if (call == null || !call.getPrototype().getFlowType(call.getInstructionContext()).isCall())
        continue;
      call.setFlowOverride(neverReturns ? FlowOverride.CALL_RETURN : FlowOverride.NONE);
      if (call.getFallThrough() != null)
        new DisassembleCommand(call.getFallThrough(), null, true).applyTo(program, TaskMonitor.DUMMY);
      refit(program.getListing().getFunctionContaining(call.getAddress()));
    }
  }

  private void setPrototype(Function function, String text) throws Exception {
    String declaration = text.replaceFirst("[\\w:~.$]*\\s*\\(", " rea_" + ++typesMade + "(");
    if (!(parse(declaration + ";") instanceof FunctionDefinition definition))
      throw new IllegalArgumentException("it is no prototype");
    ApplyFunctionSignatureCmd command = new ApplyFunctionSignatureCmd(function.getEntryPoint(), definition,
        SourceType.USER_DEFINED, true, false, DataTypeConflictHandler.DEFAULT_HANDLER, FunctionRenameOption.NO_CHANGE);
    if (!command.applyTo(program, TaskMonitor.DUMMY))
      throw new IllegalArgumentException(command.getStatusMsg());
  }

  private void setName(Address address, String name) throws Exception {
    Function function = program.getListing().getFunctionAt(address);
    if (function != null) {
      function.setName(name, SourceType.USER_DEFINED);
    } else {
      Symbol label = program.getSymbolTable().createLabel(address, name, SourceType.USER_DEFINED);
      label.setPrimary();
    }
  }

  // rea puts the names into the text. Ghidra's own are fixed first, since a new type would renumber them.
  private void setVariableTypes(Function function, JsonArray notes) throws Exception {
    for (JsonElement element : notes) {
      JsonObject note = element.getAsJsonObject();
      if (!note.has("type"))
        continue;
      DecompileResults results = functions.decompile(function);
      HighSymbol symbol = results.decompileCompleted()
          ? ReaFunctions.variablesOf(results).get(note.get("variable").getAsString())
          : null;
      if (symbol == null)
        continue;
      HighFunctionDBUtil.commitLocalNamesToDatabase(results.getHighFunction(), SourceType.USER_DEFINED);
      HighFunctionDBUtil.updateDBVariable(
          symbol, null, typeFrom(note.get("type").getAsString()), SourceType.USER_DEFINED);
    }
  }
}
