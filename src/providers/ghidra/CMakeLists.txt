rea_layer(ghidra PUBLIC rea_bridge)
