rea_layer(dalvik PUBLIC rea_domain rea_native)
