rea_layer(wasm PUBLIC rea_bytecode PRIVATE rea_native)
