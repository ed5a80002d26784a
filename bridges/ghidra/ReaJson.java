import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import ghidra.program.model.address.Address;
import ghidra.program.model.listing.Program;

final class ReaJson {
  private ReaJson() {}

  static String hex(long value) {
    return "0x" + Long.toHexString(value);
  }

  // An import of a PE file has no address in memory, so it gets one that no file uses.
  static String hex(Address address) {
    return hex(address.isExternalAddress() ? address.getOffset() | 0xfffL << 52 : address.getOffset());
  }

  static Address address(Program program, JsonElement text) {
    return address(program, text.getAsString());
  }

  static Address address(Program program, String text) {
    return program.getAddressFactory().getDefaultAddressSpace().getAddress(
        Long.parseUnsignedLong(text.substring(2), 16));
  }

  // Not in an overlay, where Ghidra keeps what the file does not map.
  static boolean isMapped(Program program, Address address) {
    return address.getAddressSpace().equals(program.getAddressFactory().getDefaultAddressSpace());
  }

  // Names and values in turn.
  static JsonObject object(Object... parts) {
    JsonObject object = new JsonObject();
    for (int at = 0; at < parts.length; at += 2) {
      String name = (String) parts[at];
      Object value = parts[at + 1];
      if (value instanceof JsonElement element) {
        object.add(name, element);
      } else if (value instanceof Boolean truth) {
        object.addProperty(name, truth);
      } else if (value != null) {
        object.addProperty(name, value instanceof Address address ? hex(address) : value.toString());
      }
    }
    return object;
  }

  static JsonArray addresses(Iterable<Address> addresses) {
    JsonArray list = new JsonArray();
    for (Address address : addresses) list.add(hex(address));
    return list;
  }
}
