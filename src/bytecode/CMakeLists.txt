rea_layer(bytecode PUBLIC rea_domain PRIVATE rea_native)
