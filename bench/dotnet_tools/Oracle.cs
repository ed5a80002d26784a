// What Microsoft's own libraries make of a file. `list ASSEMBLY` prints each method as System.Reflection.Metadata reads
// it, with operands in ILAsm's syntax. `bundle HOST FOLDER OUTPUT` makes a compressed single-file application.

using System;
using System.Collections.Immutable;
using System.IO;
using System.Linq;
using System.Reflection.Emit;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using Microsoft.NET.HostModel.Bundle;

class Oracle(MetadataReader reader) : ISignatureTypeProvider<string, object>
{
    static void Main(string[] arguments)
    {
        if (arguments[0] == "bundle") Bundle(arguments[1], arguments[2], arguments[3]);
        else List(arguments[1]);
    }

    static void Bundle(string host, string folder, string output)
    {
        var files = Directory.GetFiles(folder).Select(path => new FileSpec(path, Path.GetFileName(path)));
        new Bundler(host, output, BundleOptions.EnableCompression | BundleOptions.BundleAllContent).GenerateBundle([.. files]);
    }

    static void List(string path)
    {
        using var file = new PEReader(File.OpenRead(path));
        using var output = new StreamWriter(Console.OpenStandardOutput());
        var reader = file.GetMetadataReader();
        var oracle = new Oracle(reader);
        var opcodes = typeof(OpCodes).GetFields().Select(field => (OpCode)field.GetValue(null)).ToDictionary(code => code.Value);
        foreach (var handle in reader.MethodDefinitions)
        {
            output.WriteLine($"method {oracle.Name(handle)}");
            var address = reader.GetMethodDefinition(handle).RelativeVirtualAddress;
            if (address == 0) continue;
            var body = file.GetMethodBody(address);
            for (var code = body.GetILReader(); code.RemainingBytes > 0;)
            {
                int offset = code.Offset, first = code.ReadByte();
                var opcode = opcodes[(short)(first == 0xfe ? 0xfe00 | code.ReadByte() : first)];
                output.WriteLine($"{offset} {opcode.Name} {oracle.Operand(opcode.OperandType, ref code)}");
            }
            foreach (var region in body.ExceptionRegions)
                output.WriteLine($"region {region.Kind} {region.TryOffset} {region.TryLength} {region.HandlerOffset} {region.HandlerLength}");
        }
    }

    string Operand(OperandType type, ref BlobReader code)
    {
        switch (type)
        {
            case OperandType.InlineNone: return "";
            case OperandType.ShortInlineI: return $"{code.ReadSByte()}";
            case OperandType.ShortInlineVar: return $"{code.ReadByte()}";
            case OperandType.InlineVar: return $"{code.ReadUInt16()}";
            case OperandType.InlineI: return $"{code.ReadInt32()}";
            case OperandType.InlineI8: return $"{code.ReadInt64()}";
            case OperandType.ShortInlineR: return $"({Convert.ToHexString(code.ReadBytes(4))})";
            case OperandType.InlineR: return $"({Convert.ToHexString(code.ReadBytes(8))})";
            case OperandType.ShortInlineBrTarget: return $"IL_{code.ReadSByte() + code.Offset:x}";
            case OperandType.InlineBrTarget: return $"IL_{code.ReadInt32() + code.Offset:x}";
            case OperandType.InlineSwitch:
                var distances = new int[code.ReadInt32()];
                for (int i = 0; i < distances.Length; i++) distances[i] = code.ReadInt32();
                int end = code.Offset;
                return string.Join(",", distances.Select(distance => $"IL_{end + distance:x}"));
            case OperandType.InlineString:
                var text = reader.GetUserString(MetadataTokens.UserStringHandle(code.ReadInt32() & 0xffffff));
                return $"bytearray ({string.Concat(text.Select(unit => $"{unit & 0xff:x2}{unit >> 8:x2}"))})";
            default: return Open(MetadataTokens.EntityHandle(code.ReadInt32()));
        }
    }

    static string Quoted(string name) => $"'{name.Replace("\\", "\\\\").Replace("'", "\\'")}'";

    string TypeName(EntityHandle outer, StringHandle space, StringHandle name)
    {
        var isNested = !outer.IsNil && outer.Kind is HandleKind.TypeDefinition or HandleKind.TypeReference;
        var own = Quoted((space.IsNil ? "" : reader.GetString(space) + ".") + reader.GetString(name));
        return isNested ? $"{Name(outer)}/{own}" : $"class {own}";
    }

    // F# does not always put the number of type parameters in a type's name.
    string Open(EntityHandle handle)
    {
        int count = handle.Kind == HandleKind.TypeDefinition ? reader.GetTypeDefinition((TypeDefinitionHandle)handle).GetGenericParameters().Count : 0;
        return Name(handle) + (count == 0 ? "" : $"<{string.Join(",", Enumerable.Range(0, count).Select(n => $"!{n}"))}>");
    }

    string Method(EntityHandle owner, StringHandle name, MethodSignature<string> signature, string arguments)
    {
        if (signature.GenericParameterCount > 0)
            arguments ??= $"<{string.Join(",", Enumerable.Range(0, signature.GenericParameterCount).Select(n => $"!!{n}"))}>";
        return $"void {Open(owner)}::{Quoted(reader.GetString(name))}{arguments}({string.Join(",", signature.ParameterTypes)})";
    }

    string Name(EntityHandle handle, string arguments = null)
    {
        switch (handle.Kind)
        {
            case HandleKind.TypeDefinition:
                var type = reader.GetTypeDefinition((TypeDefinitionHandle)handle);
                return TypeName(type.GetDeclaringType(), type.Namespace, type.Name);
            case HandleKind.TypeReference:
                var foreign = reader.GetTypeReference((TypeReferenceHandle)handle);
                return TypeName(foreign.ResolutionScope, foreign.Namespace, foreign.Name);
            case HandleKind.TypeSpecification:
                return reader.GetTypeSpecification((TypeSpecificationHandle)handle).DecodeSignature(this, null);
            case HandleKind.FieldDefinition:
                var field = reader.GetFieldDefinition((FieldDefinitionHandle)handle);
                return $"void {Open(field.GetDeclaringType())}::{Quoted(reader.GetString(field.Name))}";
            case HandleKind.MethodDefinition:
                var method = reader.GetMethodDefinition((MethodDefinitionHandle)handle);
                return Method(method.GetDeclaringType(), method.Name, method.DecodeSignature(this, null), arguments);
            case HandleKind.MethodSpecification:
                var instance = reader.GetMethodSpecification((MethodSpecificationHandle)handle);
                return Name(instance.Method, $"<{string.Join(",", instance.DecodeSignature(this, null))}>");
            case HandleKind.StandaloneSignature:
                return GetFunctionPointerType(reader.GetStandaloneSignature((StandaloneSignatureHandle)handle).DecodeMethodSignature(this, null));
            default:
                var member = reader.GetMemberReference((MemberReferenceHandle)handle);
                return member.GetKind() == MemberReferenceKind.Field
                    ? $"void {Name(member.Parent)}::{Quoted(reader.GetString(member.Name))}"
                    : Method(member.Parent, member.Name, member.DecodeMethodSignature(this, null), arguments);
        }
    }

    public string GetPrimitiveType(PrimitiveTypeCode code) => $"class System.{code}";
    public string GetTypeFromDefinition(MetadataReader _, TypeDefinitionHandle handle, byte kind) => Name(handle);
    public string GetTypeFromReference(MetadataReader _, TypeReferenceHandle handle, byte kind) => Name(handle);
    public string GetTypeFromSpecification(MetadataReader _, object scope, TypeSpecificationHandle handle, byte kind) => Name(handle);
    public string GetSZArrayType(string item) => item + "[]";
    public string GetArrayType(string item, ArrayShape shape) => $"{item}[{new string(',', shape.Rank - 1)}]";
    public string GetPointerType(string target) => target + "*";
    public string GetByReferenceType(string target) => target + "&";
    public string GetPinnedType(string type) => type;
    public string GetModifiedType(string modifier, string type, bool isRequired) => type;
    public string GetGenericInstantiation(string type, ImmutableArray<string> arguments) => $"{type}<{string.Join(",", arguments)}>";
    public string GetGenericTypeParameter(object scope, int number) => $"!{number}";
    public string GetGenericMethodParameter(object scope, int number) => $"!!{number}";
    public string GetFunctionPointerType(MethodSignature<string> signature) => $"method {signature.ReturnType}*({string.Join(",", signature.ParameterTypes)})";
}
