rea_layer(dotnet PUBLIC rea_bytecode rea_native)
