import ghidra.program.database.SpecExtension;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Program;
import ghidra.util.task.TaskMonitor;

// Ghidra's conventions for MIPS and RISC-V put floats in float registers, which soft-float code does not have.
final class ReaSoftFloats {
  private static final String NAME = "__softfloat";

  private ReaSoftFloats() {}

  static void apply(Program program) throws Exception {
    boolean isMips = program.getLanguage().getProcessor().toString().equals("MIPS");
    int word = program.getDefaultPointerSize();
    boolean isBig = program.getLanguage().isBigEndian();
    int count = isMips ? 4 : 8;
    String low = isMips ? "v0" : "a0";
    String high = isMips ? "v1" : "a1";
    StringBuilder xml = new StringBuilder("<prototype name='" + NAME + "' extrapop='0' stackshift='0'><input>");
    for (int number = 0; number < count; ++number) xml.append(entry(1, word, "<register name='a" + number + "'/>"));
    xml.append("<pentry minsize='1' maxsize='500' align='" + word + "'><addr offset='" + (isMips ? 16 : 0)
        + "' space='stack'/></pentry>");
    xml.append("<rule><datatype name='any'/><join align='" + isMips + "'/></rule></input><output>");
    xml.append(entry(1, word, "<register name='" + low + "'/>"));
    xml.append(entry(word + 1, 2 * word,
        "<addr space='join' piece1='" + (isBig ? low : high) + "' piece2='" + (isBig ? high : low) + "'/>"));
    xml.append("</output><unaffected>");
    for (int number = 0; number <= (isMips ? 8 : 11); ++number) xml.append("<register name='s" + number + "'/>");
    xml.append("<register name='sp'/><register name='gp'/></unaffected></prototype>");
    new SpecExtension(program).addReplaceCompilerSpecExtension(xml.toString().replace('\'', '"'), TaskMonitor.DUMMY);
    for (Function function : program.getFunctionManager().getFunctions(true)) function.setCallingConvention(NAME);
  }

  private static String entry(int least, int most, String storage) {
    return "<pentry minsize='" + least + "' maxsize='" + most + "'>" + storage + "</pentry>";
  }
}
