rea_layer(hopper PUBLIC rea_bridge)
