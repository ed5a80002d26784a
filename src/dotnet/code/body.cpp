#include "dotnet/code/body.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::dotnet {
namespace {

using bytecode::HandlerKind;

Instruction decode(ByteReader& code, Address start) {
  Instruction read{{start + code.offset()}};
  read.opcode = &read_opcode(code);
  std::vector<int64_t> distances;
  switch (read.opcode->operand) {
    case Operand::none:
      read.number = read.opcode->implied;
      break;
    case Operand::int8:
      read.number = read_number(code, Element::int8);
      break;
    case Operand::uint8:
      read.number = code.u8();
      break;
    case Operand::uint16:
      read.number = code.u16();
      break;
    case Operand::int32:
      read.number = code.read<int32_t>();
      break;
    case Operand::int64:
    case Operand::float64:
      read.number = code.read<int64_t>();
      break;
    case Operand::near_target:
      distances.push_back(read_number(code, Element::int8));
      break;
    case Operand::target:
      distances.push_back(code.read<int32_t>());
      break;
    case Operand::targets:
      for (ByteReader table(code.take(uint64_t{code.u32()} * 4), "a switch"); !table.at_end();)
        distances.push_back(table.read<int32_t>());
      break;
    default:
      read.number = code.u32();
  }
  read.range.end = start + code.offset();
  for (const int64_t distance : distances) read.targets.push_back(read.range.end + static_cast<uint64_t>(distance));
  return read;
}

void read_clauses(ByteReader& bytes, Body& body) {
  constexpr uint8_t has_clauses = 1, is_fat = 0x40, has_more = 0x80;
  for (uint32_t head = has_more; (head & has_more) != 0;) {
    bytes.take(-(body.header + bytes.offset()).value % 4);
    head = bytes.u32();
    const size_t unit = (head & is_fat) != 0 ? 4 : 2, clause_size = 6 * unit;
    const uint32_t size = unit == 4 ? head >> 8 : (head >> 8) & 0xff;
    if ((head & has_clauses) == 0) bytes.take(std::max(size, 4U) - 4);
    for (size_t left = (head & has_clauses) != 0 ? size / clause_size : 0; left != 0; --left) {
      const auto range = [&] {
        const Address start = body.code.start + bytes.word(unit);
        return AddressRange{start, start + bytes.word(unit == 4 ? 4 : 1)};
      };
      Clause clause{body.header + bytes.offset()};
      const uint64_t flags = bytes.word(unit);
      clause.guarded = range();
      clause.handler = range();
      const uint32_t last = bytes.u32();
      clause.kind = (flags & 1) != 0   ? HandlerKind::filtered
                    : (flags & 2) != 0 ? HandlerKind::finally
                    : (flags & 4) != 0 ? HandlerKind::fault
                                       : HandlerKind::typed;
      if (clause.kind == HandlerKind::typed) clause.caught = Token::of(last);
      if (clause.kind == HandlerKind::filtered) clause.filter = body.code.start + last;
      body.clauses.push_back(clause);
    }
  }
}

std::vector<Address> roots_of(const Body& body) {
  std::vector<Address> roots;
  for (const Clause& clause : body.clauses) {
    roots.push_back(clause.handler.start);
    if (clause.kind == HandlerKind::filtered) roots.push_back(clause.filter);
  }
  roots.push_back(body.code.start);
  return roots;
}

bool sweep(Bytes bytes, Body& body) {
  Gaps ignored;
  body.instructions.reserve(bytes.size() / 2);
  const auto starts_one = [&](Address address) { return body.number_at(address).has_value(); };
  const auto is_sound = [&](const Instruction& next) { return std::ranges::all_of(next.targets, starts_one); };
  return attempt(ignored,
                 [&] {
                   for (ByteReader code(bytes, "its IL"); !code.at_end();)
                     body.instructions.push_back(decode(code, body.code.start));
                 }) &&
         std::ranges::all_of(body.instructions, is_sound) && std::ranges::all_of(roots_of(body), starts_one) &&
         !body.instructions.back().opcode->falls_through;
}

// Obfuscators put bytes that are no code where nothing runs.
void follow(Bytes bytes, Body& body) {
  constexpr size_t most_faults = 8;
  body.instructions.clear();
  std::vector<bool> is_start(bytes.size());
  uint64_t left = 2 * bytes.size();  // for instructions that overlap
  std::vector<Address> pending = roots_of(body);
  while (!pending.empty() && body.faults.size() < most_faults) {
    const Address address = pending.back();
    pending.pop_back();
    try {
      if (!body.code.contains(address)) throw damaged(fmt::format("flow leaves its IL for {}", hex(address)));
      if (is_start[address - body.code.start]) continue;
      is_start[address - body.code.start] = true;
      ByteReader code(bytes, "its IL");
      Instruction next = decode(code.seek(address - body.code.start), body.code.start);
      if (next.range.size() > left) throw damaged("too many of its instructions overlap");
      left -= next.range.size();
      pending.insert(pending.end(), next.targets.begin(), next.targets.end());
      if (next.opcode->falls_through) pending.push_back(next.range.end);
      body.instructions.push_back(std::move(next));
    } catch (const Error& error) {
      body.faults.push_back({body.code.contains(address) ? address : body.code.start, error.message()});
    }
  }
  std::ranges::sort(body.instructions, {}, &Instruction::range);
}

}  // namespace

bool Instruction::has_type() const {
  const Table table = token().table;
  return opcode->operand == Operand::type ||
         (opcode->operand == Operand::any_token &&
          (table == Table::type_def || table == Table::type_ref || table == Table::type_spec));
}

std::optional<size_t> Body::number_at(Address address) const {
  const auto found =
      std::ranges::lower_bound(instructions, address, {}, [](const Instruction& next) { return next.range.start; });
  if (found == instructions.end() || found->range.start != address) return std::nullopt;
  return found - instructions.begin();
}

Body read_body(const Assembly& assembly, uint32_t method) {
  constexpr uint32_t tiny = 2, fat = 3, has_sections = 8;
  Body body;
  if (assembly.implementation(method) != Implementation::il) return body;
  body.header = assembly.file.base + assembly.tables.number(column::method_rva, method);
  ByteReader bytes(assembly.body_bytes(method), "its body");
  Bytes code;
  try {
    if (bytes.at_end()) throw damaged(fmt::format("its body at {} is not in the file", hex(body.header)));
    const uint32_t first = bytes.u8();
    if ((first & 3) < tiny) bytes.fail(fmt::format("{:#x} starts no header", first));
    uint32_t size = first >> 2;
    if ((first & 3) == fat) {
      const uint32_t header_size = (bytes.u8() >> 4) * 4;
      size = bytes.seek(4).u32();
      body.locals = Token::of(bytes.u32());
      bytes.seek(header_size);
    }
    const Address start = body.header + bytes.offset();
    code = bytes.take(size);
    if (code.empty()) throw damaged("its body has no instructions");
    body.code = {start, start + size};
    if ((first & 3) == fat && (first & has_sections) != 0) read_clauses(bytes, body);
  } catch (const Error& error) {
    body.faults.push_back({assembly.address_of({Table::method, method}), error.message()});
  }
  body.size = bytes.offset();
  if (!code.empty() && !sweep(code, body)) follow(code, body);
  return body;
}

std::vector<Type> locals_of(const Assembly& assembly, const Body& body) {
  if (!body.locals) return {};
  return read_type_list(assembly.tables, assembly.tables.blob(column::signature_blob, body.locals.row));
}

Bytes literal(const Assembly& assembly, Token token) {
  if (token.table != Table::user_string)
    throw damaged(fmt::format("the token {:#010x} names no string", token.value()));
  return assembly.tables.user_string(token.row);
}

Signature called_signature(const Assembly& assembly, Token token) {
  if (token.table != Table::signature)
    throw damaged(fmt::format("the token {:#010x} names no signature", token.value()));
  return read_signature(assembly.tables, assembly.tables.blob(column::signature_blob, token.row));
}

}  // namespace rea::dotnet
