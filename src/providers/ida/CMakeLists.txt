rea_layer(ida PUBLIC rea_bridge)
