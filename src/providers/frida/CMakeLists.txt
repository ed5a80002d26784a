rea_layer(frida PUBLIC rea_bridge)
