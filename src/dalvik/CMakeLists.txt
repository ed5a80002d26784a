rea_layer(dalvik PUBLIC rea_bytecode rea_domain rea_native)
